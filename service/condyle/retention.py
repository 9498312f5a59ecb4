"""Condyle is no archive: studies that it has finished with are removed after a set time."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from condyle.logs import log
from condyle.loop import Loop
from condyle.site import Site
from condyle.store import jobs
from condyle.store.feedback import Feedback
from condyle.store.images import ImageFolder
from condyle.store.removal import remove_images, remove_study
from condyle.store.tables import (
    Delivery,
    DeliveryState,
    Instance,
    Job,
    JobState,
    Result,
    Study,
    StudyState,
)

_EVERY_S = 3600
_BATCH = 100


def retention(site: Site) -> Loop:
    return Loop("retention", lambda: 0 if sweep(site) else None, patience_s=_EVERY_S)


def sweep(site: Site) -> bool:
    """Remove a batch of what has expired. True if there may be more."""
    limits, now = site.settings.retention, site.now()
    images_before = now - timedelta(days=limits.images_days)
    with site.database.alone_at("retention") as alone:
        if not alone:
            return False
        has_files = select(Instance.id).where(
            Instance.study_id == Study.id, Instance.file.is_not(None)
        )
        if _remove(site, _expired(images_before).where(has_files.exists()), remove_images):
            return True
        if limits.records_days:
            records_before = now - timedelta(days=limits.records_days)
            if _remove(site, _expired(records_before), remove_study):
                return True
        for day in site.images.days():
            if day < images_before.date():
                _remove_orphans(site, day)
    return False


def _expired(before: datetime) -> Select[int]:
    """Studies with no image since `before`, and with nothing that anybody still needs."""
    needs = (
        select(Instance.id).where(Instance.study_id == Study.id, Instance.received_at >= before),
        select(Job.id).where(
            Job.study_id == Study.id, Job.state.in_((*jobs.UNFINISHED, JobState.FAILED))
        ),
        select(Delivery.id)
        .join(Delivery.result)
        .where(Result.study_id == Study.id)
        .where(Delivery.state.in_((DeliveryState.PENDING, DeliveryState.FAILED))),
        select(Feedback.id).join(Feedback.result).where(Result.study_id == Study.id),
    )
    return select(Study.id).where(
        Study.received_at < before,
        Study.state != StudyState.HELD,
        *(~need.exists() for need in needs),
    )


def _remove(
    site: Site, expired: Select[int], remove: Callable[[Session, ImageFolder, int], None]
) -> bool:
    """The long search holds up no writer, so each study is checked again as it is removed."""
    with site.database.read() as session:
        study_ids = session.scalars(expired.limit(_BATCH)).all()
    for study_id in study_ids:
        with site.database.write() as session:
            if session.scalar(expired.where(Study.id == study_id)):
                remove(session, site.images, study_id)
                log.info("expired", study=study_id, action=remove.__name__)
    return len(study_ids) == _BATCH


def _remove_orphans(site: Site, day: date) -> None:
    """Files that no row names: a crash came between a file's writing and its acknowledgement.

    A day that the database knows nothing of is left alone, as it may be the wrong database.
    """
    start = datetime.combine(day, time(), UTC)
    on_the_day = Instance.received_at.between(start, start + timedelta(days=1))
    files = sorted(site.images.names_of(day))
    with site.database.read() as session:
        if not session.scalar(select(Instance.id).where(on_the_day).limit(1)):
            files = []
        for first in range(0, len(files), _BATCH):
            batch = set(files[first : first + _BATCH])
            named = session.scalars(select(Instance.file).where(Instance.file.in_(batch)))
            if orphans := batch.difference(named):
                site.images.remove(orphans)
                log.info("orphans_removed", files=len(orphans))
    site.images.drop_if_empty(day)
