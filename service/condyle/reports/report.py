"""Everything that a report says, gathered once from the database and the source's header."""

from dataclasses import dataclass

from pydicom import Dataset, uid
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, joinedload

from condyle.reports.patient import patient_and_study
from condyle.store.images import ImageFolder
from condyle.store.tables import Picture, Result
from condyle_models.imaging.files import read_outline
from condyle_models.pipeline import Pipeline, Statement
from condyle_models.registry import PIPELINES

_WITH_ITS_ROWS = (
    select(Result)
    .filter_by(id=bindparam("id"))
    .options(*map(joinedload, (Result.study, Result.instance, Result.sources)))
)
_EVIDENCE = select(Picture.jpeg).filter_by(result_id=bindparam("id"), number=0)


@dataclass(frozen=True)
class Report:
    """The same result always gives the same report, so a retry is never a second one.

    Attributes:
        revises: The earlier result that was reported, and that this one corrects.
        header: The patient and study attributes of the source, and no others.
        picture: The evidence, as JPEG.
    """

    result: Result
    revises: Result | None
    pipeline: Pipeline
    statement: Statement
    header: Dataset
    picture: bytes | None

    @classmethod
    def gather(cls, session: Session, images: ImageFolder, result_id: int) -> "Report":
        result = session.scalars(_WITH_ITS_ROWS, {"id": result_id}).unique().one()
        assert result.pipeline
        pipeline = PIPELINES[result.pipeline]
        source = read_outline(images.path(result.instance.file))
        return cls(
            result=result,
            revises=result.last_reported(),
            pipeline=pipeline,
            statement=pipeline.describe(result.finding),
            header=patient_and_study(source),
            picture=session.scalar(_EVIDENCE, {"id": result_id}),
        )

    @property
    def stamps(self) -> str:
        """What must stand before the finding wherever it is shown."""
        return ("TEST " if self.result.test else "") + ("REVISED " if self.revises else "")

    @property
    def side(self) -> str:
        return (self.result.side or "side not stated").capitalize()

    @property
    def description(self) -> str:
        """The finding in the 64 characters of a series description."""
        side = f" ({self.result.side[0].upper()})" if self.result.side else ""
        subject = "" if self.result.label else f"{self.pipeline.title}: "
        return f"{self.stamps}AI {subject}{self.statement.headline}{side}"[:64]

    @property
    def algorithm(self) -> tuple[str, str]:
        """The model's name and version."""
        model = self.result.finding.model
        return f"Condyle {self.pipeline.name}", model.version if model else "none"

    def dicom(self, part: str) -> Dataset:
        """The part "sr" or "key_image". highdicom is imported only by processes that deliver."""
        from condyle.reports.key_image import key_image
        from condyle.reports.structured_report import structured_report

        return {"sr": structured_report, "key_image": key_image}[part](self)


def warm_up() -> None:
    """highdicom reads 22 MB of tables for its first object, and meanwhile no other thread runs."""
    import highdicom

    from condyle.reports import key_image, structured_report  # noqa: F401

    highdicom.SOPClass("1", "1", 1, "1", uid.SecondaryCaptureImageStorage, 1, "OT")
