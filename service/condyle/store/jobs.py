"""Jobs are rows with a lease. Whoever holds the current lease may finish one; nobody else."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import Connection, Row, bindparam, func, select, update
from sqlalchemy.orm import Session, joinedload

from condyle.store.tables import Job, JobKind, JobState, Queue, Result, Study, StudyState

UNFINISHED = (JobState.WAITING, JobState.RUNNING)

# The jobs that a worker should take once they are due.
RUNNABLE = (
    select(Job).join(Job.study).where(Job.state.in_(UNFINISHED), Study.state == StudyState.OPEN)
)
_QUEUED = RUNNABLE.where(Job.queue == bindparam("queue"))
_DUE = (
    _QUEUED.with_only_columns(Job.id, Job.due_at, Job.background)
    .where(Job.due_at <= bindparam("now"))
    .order_by(Job.background, Job.id)
    .limit(bindparam("most"))
)
_NEXT_DUE = _QUEUED.with_only_columns(func.min(Job.due_at)).where(Job.due_at > bindparam("now"))
_WITH_ITS_ROWS = (
    select(Job)
    .filter_by(id=bindparam("id"))
    .options(joinedload(Job.study), joinedload(Job.instance))
)


def due(
    connection: Connection, queue: Queue, now: datetime, most: int
) -> Sequence[Row[int, datetime, bool]]:
    """In the order to run them: a patient who is still in the room goes before the archive."""
    return connection.execute(_DUE, {"queue": queue, "now": now, "most": most}).all()


def next_due_s(connection: Connection, queue: Queue, now: datetime) -> float | None:
    """How long after `now` the next job falls due, or its lease ends."""
    due_at = connection.scalar(_NEXT_DUE, {"queue": queue, "now": now})
    return (due_at - now).total_seconds() if due_at else None


def find(session: Session, job_id: int) -> Job | None:
    return session.scalar(_WITH_ITS_ROWS, {"id": job_id})


def follow_up(kind: JobKind, result: Result, *, background: bool) -> Job:
    """Further work on a result. It goes in the MR queue, so that it never holds up a radiograph."""
    return Job(
        kind=kind,
        queue=Queue.MR,
        study_id=result.study_id,
        instance_id=result.instance_id,
        background=background,
        created_at=result.created_at,
        due_at=result.created_at,
    )


def claim(job: Job, now: datetime, lease: UUID, term: timedelta) -> bool:
    """Take a job that is due. The attempt counts from now, in case it kills its worker."""
    if job.state not in UNFINISHED or job.due_at > now or job.study.state is not StudyState.OPEN:
        return False
    job.state, job.lease, job.due_at = JobState.RUNNING, lease, now + term
    job.attempts += 1
    return True


def still_held(session: Session, job_id: int, lease: UUID) -> Job | None:
    """The job's row, unless its lease has passed to another worker or it was cancelled."""
    job = find(session, job_id)
    return job if job and job.state is JobState.RUNNING and job.lease == lease else None


def finish(job: Job, state: JobState, now: datetime, note: str | None = None) -> None:
    job.state, job.finished_at, job.note = state, now, note


def put_back(job: Job, due_at: datetime, note: str | None) -> None:
    job.state, job.due_at, job.note = JobState.WAITING, due_at, note


def retry(job: Job, now: datetime) -> None:
    """Give a failed job all its attempts again."""
    put_back(job, now, None)
    job.attempts, job.finished_at = 0, None


def end_all_leases(session: Session, now: datetime) -> None:
    """For the start of the only service on a database: nobody can still be at work."""
    session.execute(update(Job).filter_by(state=JobState.RUNNING).values(due_at=now))
