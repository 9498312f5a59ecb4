"""Small simulated studies, each with new UIDs, for the runs that need very many."""

from copy import deepcopy
from functools import cache

import numpy as np
from sqlalchemy import select

from condyle.modality.exposure import Examination, expose, new_uid
from condyle.store import jobs
from condyle.store.tables import Delivery, DeliveryState, Job
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study
from condyle_models.implant.simulation import COMMON_DESIGN, draw_shoulder


@cache
def _shoulder():
    return draw_shoulder(np.random.default_rng(6), design=COMMON_DESIGN, size_px=384)


@cache
def _knee():
    return draw_study(np.random.default_rng(0), grade="complete", plans=[SAGITTAL_PD])


def shoulder_study():
    """One film, which gets an SR and a key image."""
    return [expose(_shoulder(), Examination(), laterality="L")]


def mr_study():
    examination, series_uid, slices = Examination(), new_uid(), deepcopy(_knee())
    for image in map(examination.stamp, slices):
        image.SeriesInstanceUID = series_uid
        image.SOPInstanceUID = image.file_meta.MediaStorageSOPInstanceUID = new_uid()
    return slices


def is_idle(site):
    work = (
        select(Job.id).where(Job.state.in_(jobs.UNFINISHED)),
        select(Delivery.id).filter_by(state=DeliveryState.PENDING),
    )
    with site.database.read() as session:
        return not any(session.scalar(query.limit(1)) for query in work)
