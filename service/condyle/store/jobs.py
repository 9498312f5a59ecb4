"""Jobs are rows with a lease. Whoever holds the current lease may finish one; nobody else."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session

from condyle.store.tables import Job, JobState, Queue, Study, StudyState

UNFINISHED = (JobState.WAITING, JobState.RUNNING)


def runnable(queue: Queue) -> Select[Job]:
    """The jobs that a worker should take once they are due."""
    return (
        select(Job)
        .join(Job.study)
        .where(Job.state.in_(UNFINISHED), Job.queue == queue, Study.state == StudyState.OPEN)
    )


def due(queue: Queue, now: datetime) -> Select[Job]:
    """In the order to run them: a patient who is still in the room goes before the archive."""
    return runnable(queue).where(Job.due_at <= now).order_by(Job.background, Job.id)


def next_due_s(session: Session, queue: Queue, now: datetime) -> float | None:
    """How long after `now` the next job falls due, or its lease ends."""
    later = runnable(queue).where(Job.due_at > now).with_only_columns(func.min(Job.due_at))
    due_at = session.scalar(later)
    return (due_at - now).total_seconds() if due_at else None


def claim(job: Job, now: datetime, lease: UUID, term: timedelta) -> bool:
    """Take a job that is due. The attempt counts from now, in case it kills its worker."""
    if job.state not in UNFINISHED or job.due_at > now or job.study.state is not StudyState.OPEN:
        return False
    job.state, job.lease, job.due_at = JobState.RUNNING, lease, now + term
    job.attempts += 1
    return True


def still_held(session: Session, job_id: int, lease: UUID) -> Job | None:
    """The job's row, unless its lease has passed to another worker or it was cancelled."""
    job = session.get(Job, job_id)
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
