"""What people said about a result. Rows are only added; the newest one stands."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Index, ScalarSelect, case, select
from sqlalchemy.orm import Mapped, mapped_column, relationship

from condyle.roles import Role
from condyle.store.columns import NEVER_REUSE_IDS, Base, Id, belongs_to
from condyle.store.tables import Result


class Reply(StrEnum):
    """The first two are a radiographer's, the rest a radiologist's."""

    REPEATED = "repeated"
    KEPT = "kept"
    AGREED = "agreed"
    CORRECTED = "corrected"
    GRADED = "graded"


class KeptBecause(StrEnum):
    DIAGNOSTIC = "diagnostic"
    PATIENT = "patient"
    DOSE = "dose"
    MODEL_WRONG = "model_wrong"


class Feedback(Base):
    __tablename__ = "feedback"
    __table_args__ = (Index(None, "label", "id"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    result_id: Mapped[int] = belongs_to("results")
    at: Mapped[datetime]
    actor: Mapped[str]
    role: Mapped[Role]
    reply: Mapped[Reply]
    because: Mapped[KeptBecause | None]
    label: Mapped[str | None]
    note: Mapped[str] = mapped_column(default="")

    result: Mapped[Result] = relationship()


def truth() -> ScalarSelect[str | None]:
    """The label that the newest feedback gives the enclosing query's result, if it gives one.

    An exposure that was kept for the patient's sake, or the dose's, may be good or bad.
    """
    label = case(
        (Feedback.reply == Reply.REPEATED, "reject"),
        (Feedback.because.in_((KeptBecause.DIAGNOSTIC, KeptBecause.MODEL_WRONG)), "accept"),
        else_=Feedback.label,
    )
    newest = select(label).where(Feedback.result_id == Result.id).order_by(Feedback.id.desc())
    return newest.limit(1).scalar_subquery()
