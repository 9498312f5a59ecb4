import io
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from condyle.modality.exposure import Examination, new_uid
from condyle.store.tables import Job, JobKind, JobState, Picture, Result
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study
from condyle_models.analyzer import Analyzer
from condyle_models.runtime.shelf import Shelf
from condyle_workers.job import run_job
from tests.support.sites import receive, rows

ANALYZER = Analyzer(Shelf.open(test_mode=True))


@pytest.fixture
def series():
    """Its third slice is marked by a black top half."""
    images = draw_study(np.random.default_rng(0), grade="normal", plans=[SAGITTAL_PD])
    half = len(images[2].PixelData) // 2
    images[2].PixelData = bytes(half) + images[2].PixelData[half:]
    return [*map(Examination().stamp, images)]


def run(site, kind):
    quiet = replace(site, now=lambda: site.now() + timedelta(hours=1))
    for job in rows(site, Job, kind=kind, state=JobState.WAITING):
        assert run_job(quiet, ANALYZER, job.id).state is JobState.DONE


def pictures(site, result):
    with site.database.read() as session:
        query = select(Picture.jpeg).filter_by(result_id=result.id).order_by(Picture.number)
        return [np.asarray(Image.open(io.BytesIO(jpeg))) for jpeg in session.scalars(query)]


def test_the_slices_follow_the_result_in_their_order_in_space(site, series):
    for index in np.random.default_rng(1).permutation(len(series)):
        receive(site, series[index])
    run(site, JobKind.MR_STUDY)
    (result,) = rows(site, Result)
    assert (result.label, len(pictures(site, result))) == ("normal", 1)

    run(site, JobKind.SCROLLER)
    _, *slices = pictures(site, result)
    assert len(slices) == len(series)
    assert np.argmin([one[:100].mean() for one in slices]) in (2, len(series) - 3)


def test_revisions_that_share_their_slices_each_get_them(site, series):
    for image in series:
        receive(site, image)
    run(site, JobKind.MR_STUDY)
    history = series[0]
    history.SeriesInstanceUID, history.SOPInstanceUID = new_uid(), new_uid()
    history.AdditionalPatientHistory = "ACL reconstruction"
    receive(site, history)
    run(site, JobKind.MR_STUDY)
    run(site, JobKind.SCROLLER)

    revisions = rows(site, Result, pipeline="acl")
    assert [result.label for result in revisions] == ["normal", None]
    assert [len(pictures(site, result)) for result in revisions] == [1 + len(series)] * 2
