"""Running counts of exposures for the quality figures.

They name no patient, so they outlive the results that they count. Figures taken from the results
themselves would drift, since retention keeps the studies with feedback and removes the rest.
"""

from datetime import date, datetime, timedelta

from sqlalchemy import Select, or_, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from condyle.store.columns import Base
from condyle.store.feedback import Feedback, Reply
from condyle.store.tables import Origin, Result
from condyle_models.pipeline import Urgency
from condyle_models.registry import PIPELINES


class Tally(Base):
    """How many exposures were alike.

    Attributes:
        week: Its Monday, in the server's time zone.
        reason: The worst fault found, or empty.
        outcome: `repeated`, why the exposure was kept, or empty.
    """

    __tablename__ = "tallies"

    week: Mapped[date] = mapped_column(primary_key=True)
    room: Mapped[str] = mapped_column(primary_key=True)
    test: Mapped[bool] = mapped_column(primary_key=True)
    judged: Mapped[bool] = mapped_column(primary_key=True)
    flagged: Mapped[bool] = mapped_column(primary_key=True)
    reason: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str] = mapped_column(primary_key=True)
    exposures: Mapped[int]


def week_of(moment: datetime) -> date:
    day = moment.astimezone().date()
    return day - timedelta(days=day.weekday())


def count(session: Session, result: Result) -> None:
    """Count a result that has just been flushed, in place of the one that it revises."""
    if revised := result.predecessor:
        _add(session, revised, _outcome(session, revised), -1)
    elif result.repeat_of_id:
        tries = _tries(result).filter_by(superseded=False).where(Result.id < result.id)
        if last := session.scalar(tries.order_by(Result.id.desc()).limit(1)):
            _add(session, last, _said(session, last), -1)
            _add(session, last, Reply.REPEATED, 1)
    _add(session, result, "", 1)


def decide(session: Session, result: Result, decision: Feedback) -> None:
    """Store a radiographer's decision, and count the exposure under it."""
    _add(session, result, _outcome(session, result), -1)
    session.add(decision)
    _add(session, result, _outcome(session, result), 1)


def _outcome(session: Session, result: Result) -> str:
    """A repeat that arrives counts, whatever was tapped."""
    later = _tries(result).where(Result.id > result.id, Result.predecessor_id.is_(None))
    return Reply.REPEATED if session.scalar(later.limit(1)) else _said(session, result)


def _said(session: Session, result: Result) -> str:
    newest = select(Feedback).filter_by(result_id=result.id).order_by(Feedback.id.desc())
    decision = session.scalar(newest.limit(1))
    return (decision.because or decision.reply) if decision else ""


def _tries(result: Result) -> Select[Result]:
    first_id = result.repeat_of_id or result.id
    return select(Result).where(or_(Result.id == first_id, Result.repeat_of_id == first_id))


def _counts(result: Result) -> bool:
    pipeline = PIPELINES.get(result.pipeline or "")
    return bool(pipeline and pipeline.for_room and result.origin is Origin.LIVE)


def _add(session: Session, result: Result, outcome: str, exposures: int) -> None:
    if not _counts(result):
        return
    key = {
        "week": week_of(result.created_at),
        "room": result.sender,
        "test": result.test,
        "judged": result.label is not None,
        "flagged": result.urgency >= Urgency.ABNORMAL,
        "reason": result.finding.attributes.get("faults", "").partition(", ")[0],
        "outcome": outcome,
    }
    tally = session.get(Tally, key) or Tally(**key, exposures=0)
    tally.exposures += exposures
    session.add(tally)
