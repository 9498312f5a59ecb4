"""What a candidate in shadow said of the images of a result. No clinician sees it."""

from collections.abc import Iterable

from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from condyle.store import jobs
from condyle.store.columns import Base, belongs_to
from condyle.store.models import ModelFolder
from condyle.store.tables import JobKind, Result
from condyle_models.finding import Finding


class Opinion(Base):
    __tablename__ = "opinions"

    result_id: Mapped[int] = belongs_to("results", primary_key=True)
    version: Mapped[str] = mapped_column(primary_key=True)
    finding: Mapped[Finding]

    result: Mapped[Result] = relationship()


def ask_for_opinions(session: Session, results: Iterable[Result], models: ModelFolder) -> None:
    candidates = models.in_shadow()
    session.add_all(
        jobs.follow_up(JobKind.SHADOW, result, background=True)
        for result in results
        if result.pipeline in candidates
    )
