"""What a candidate in shadow said of the images of a result. No clinician sees it."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from condyle.store.columns import Base, belongs_to
from condyle.store.models import ModelFolder
from condyle.store.tables import Job, JobKind, Queue, Result
from condyle_models.finding import Finding


class Opinion(Base):
    __tablename__ = "opinions"

    result_id: Mapped[int] = belongs_to("results", primary_key=True)
    version: Mapped[str] = mapped_column(primary_key=True)
    finding: Mapped[Finding]

    result: Mapped[Result] = relationship()


def ask_for_opinions(
    session: Session, results: Iterable[Result], models: ModelFolder, now: datetime
) -> None:
    """The job goes last in the MR queue, so that it never holds up a radiograph's worker."""
    candidates = models.in_shadow()
    session.add_all(
        Job(
            kind=JobKind.SHADOW,
            queue=Queue.MR,
            study_id=result.study_id,
            instance_id=result.instance_id,
            background=True,
            created_at=now,
            due_at=now,
        )
        for result in results
        if result.pipeline in candidates
    )
