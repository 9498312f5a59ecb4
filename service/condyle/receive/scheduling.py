"""When the job for a new instance falls due."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, func, select, update

from condyle.bell import Topic
from condyle.receive.status import ObjectRefusedError, StoreStatus
from condyle.settings import Settings
from condyle.site import Site
from condyle.store.columns import insert_row
from condyle.store.tables import Instance, Job, JobKind, JobState, Origin, Queue
from condyle_models.imaging.pixels import MAX_FRAMES

_SHARE_OF_QUIET_AFTER_RELEASE = 0.2

# These run for every slice, and building a statement takes longer than running it.
_SLICES = select(func.count()).where(
    Instance.study_id == bindparam("study"), Instance.series_uid == bindparam("series")
)
_SERIES_SIZES = (
    select(func.count(), func.max(Instance.expected_slices))
    .filter_by(study_id=bindparam("study"), queue=Queue.MR, aside=None)
    .group_by(Instance.series_uid)
)
_MOVE_WAITING_JOB = (
    update(Job)
    .filter_by(study_id=bindparam("study"), kind=JobKind.MR_STUDY, state=JobState.WAITING)
    .values(due_at=bindparam("due"), instance_id=bindparam("instance"))
)


def schedule(connection: Connection, instance: Instance, settings: Settings) -> bool:
    """A radiograph is due at once. Any other study is when it looks whole, or has gone quiet.

    Returns whether the dispatchers need waking: a job that is only put off does not need them.
    """
    now = instance.received_at
    later = now + timedelta(seconds=settings.analysis.quiet_s)
    if instance.queue is Queue.RADIOGRAPH:
        # A FOR PROCESSING image waits for its presentation twin, which is the one to judge.
        insert_row(
            connection, _job(JobKind.FILM, instance, later if instance.for_processing else now)
        )
        return True
    due_at = now if _looks_whole(connection, instance) else later
    values = {"study": instance.study_id, "instance": instance.id, "due": due_at}
    if connection.execute(_MOVE_WAITING_JOB, values).rowcount:
        return due_at == now
    insert_row(connection, _job(JobKind.MR_STUDY, instance, due_at))
    return True


def schedule_comparison(connection: Connection, instance: Instance) -> None:
    """A PACS often sends a known image again in another syntax. Only decoding can tell."""
    job = _job(JobKind.COMPARE, instance, instance.received_at)
    job.queue, job.background = Queue.MR, True
    insert_row(connection, job)


def hasten(site: Site, last_slice_ids: Collection[int]) -> None:
    """A released association hints that its studies are whole, so they wait less.

    A study that has had a slice since, or that says it has more to come, waits on.
    """
    quiet = timedelta(seconds=site.settings.analysis.quiet_s)
    soon = site.now() + quiet * _SHARE_OF_QUIET_AFTER_RELEASE
    of_unknown_size = select(Instance.id).where(
        Instance.id.in_(last_slice_ids), Instance.expected_slices.is_(None)
    )
    with site.database.write() as session:
        session.execute(
            update(Job)
            .filter_by(state=JobState.WAITING)
            .where(Job.instance_id.in_(of_unknown_size), Job.due_at > soon)
            .values(due_at=soon)
        )
    site.bell.ring(Topic.JOBS)


def _job(kind: JobKind, instance: Instance, due_at: datetime) -> Job:
    return Job(
        kind=kind,
        queue=instance.queue,
        study_id=instance.study_id,
        instance_id=instance.id,
        background=instance.origin is not Origin.LIVE,
        created_at=instance.received_at,
        due_at=due_at,
    )


def _looks_whole(connection: Connection, instance: Instance) -> bool:
    """Whether every series of the study has as many slices as it said it would."""
    where = {"study": instance.study_id, "series": instance.series_uid}
    received = connection.execute(_SLICES, where).scalar_one()  # The index alone answers this.
    if received > MAX_FRAMES:
        raise ObjectRefusedError(StoreStatus.PAST_LIMIT, f"a series has over {MAX_FRAMES} slices")
    if instance.expected_slices is None or received < instance.expected_slices:
        return False
    sizes = connection.execute(_SERIES_SIZES, where)
    return all(expected is not None and slices >= expected for slices, expected in sizes)
