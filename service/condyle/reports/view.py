"""A result as JSON: the fields of `condyle analyze --json`, its wording, and whose it is."""

from datetime import date, datetime
from typing import Any, Self

from sqlalchemy.orm import joinedload

from condyle.store.names import readable
from condyle.store.tables import Origin, Result, StudyState
from condyle_models.finding import Finding
from condyle_models.imaging.kinds import Kind
from condyle_models.wording import describe

# Query options that load all that a view shows in one go.
WITH_CONTEXT = (joinedload(Result.study), joinedload(Result.instance))


class WordedFinding(Finding):
    headline: str
    details: tuple[str, ...]
    urgency: str
    test: bool

    @classmethod
    def word(cls, finding: Finding, *, test: bool, **more: Any) -> Self:
        statement = describe(finding)
        return cls(
            **dict(finding),
            headline=("TEST " if test else "") + statement.headline,
            details=statement.details,
            urgency=statement.urgency.name.lower(),
            test=test,
            **more,
        )


class ResultView(WordedFinding):
    """`source` is the SOP Instance UID of the image, or of one slice of the series."""

    id: int
    source: str
    kind: Kind
    created_at: datetime
    side: str | None
    room: str
    origin: Origin
    revision: int
    superseded: bool
    predecessor_id: int | None
    repeat_of_id: int | None
    study_id: int
    study_state: StudyState
    study_instance_uid: str
    series_instance_uid: str
    study_date: date | None
    accession_number: str
    patient_id: str
    patient_name: str
    patient_display_name: str
    patient_birth_date: date | None

    @classmethod
    def of(cls, result: Result, **more: Any) -> Self:
        study = result.study
        return cls.word(
            result.finding,
            test=result.test,
            id=result.id,
            source=result.instance.sop_uid,
            kind=result.instance.kind,
            created_at=result.created_at,
            side=result.side,
            room=result.sender,
            origin=result.origin,
            revision=result.revision,
            superseded=result.superseded,
            predecessor_id=result.predecessor_id,
            repeat_of_id=result.repeat_of_id,
            study_id=study.id,
            study_state=study.state,
            study_instance_uid=study.uid,
            series_instance_uid=result.instance.series_uid,
            study_date=study.taken_on,
            accession_number=study.accession,
            patient_id=study.patient_id,
            patient_name=study.patient_name,
            patient_display_name=readable(study.patient_name),
            patient_birth_date=study.birth_date,
            **more,
        )
