"""Stopping and resuming a study whose patient is in doubt."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from condyle.store import jobs
from condyle.store.tables import Delivery, DeliveryState, Job, JobState, Result, Study, StudyState


def hold(study: Study, reason: str) -> None:
    """Pause the study's jobs and deliveries until an administrator releases or withdraws it."""
    if study.state is StudyState.OPEN:
        study.state, study.state_reason = StudyState.HELD, reason


def release(study: Study) -> None:
    """Go on under the study's first patient. What named another patient stays aside."""
    if study.state is StudyState.HELD:
        study.state, study.state_reason = StudyState.OPEN, None


def withdraw(session: Session, study: Study, reason: str, now: datetime) -> list[Delivery]:
    """Stop a study for good. Returns what has left, or may have, for correction by hand."""
    study.state, study.state_reason = StudyState.WITHDRAWN, reason
    for job in session.scalars(select(Job).filter_by(study=study)):
        if job.state in (*jobs.UNFINISHED, JobState.FAILED):
            jobs.finish(job, JobState.CANCELLED, now, "the study was withdrawn")
    deliveries = session.scalars(select(Delivery).join(Result).filter_by(study=study)).all()
    for delivery in deliveries:
        if delivery.state is not DeliveryState.DELIVERED:
            delivery.state = DeliveryState.CANCELLED
    return [delivery for delivery in deliveries if delivery.attempts]
