"""What a radiographer did about a verdict, and what a radiologist makes of a result."""

from typing import Literal, Self

from fastapi import APIRouter, Response, status
from pydantic import model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from condyle.api.access import Caller, Radiographer, Radiologist, TheSite, audit, note
from condyle.api.results import FeedbackView, find_result
from condyle.api.shapes import FilledLine, Form, Line, RowId, conflict
from condyle.api.spreadsheet import Spreadsheet
from condyle.reports.view import WITH_CONTEXT
from condyle.site import Site
from condyle.store import tallies
from condyle.store.feedback import Feedback, KeptBecause, Reply
from condyle.store.tables import Result, StudyState
from condyle_models.pipeline import Pipeline
from condyle_models.registry import PIPELINES

router = APIRouter(tags=["feedback"])

OTHER = "other"


class Decision(Form):
    reply: Literal["repeated", "kept"]
    because: KeptBecause | None = None

    @model_validator(mode="after")
    def _reason_for_keeping(self) -> Self:
        if (self.reply == "kept") != (self.because is not None):
            raise ValueError("`because` goes with `kept`, and only with it")
        return self


class Review(Form):
    """One of the pipeline's labels, or `other`. The result's own label is an agreement."""

    label: FilledLine
    note: Line = ""


def choices(pipeline: Pipeline, label: str | None) -> list[str]:
    """A reader can tell a partial tear from a complete one, even where the model cannot."""
    return [*(one for one in pipeline.labels if one != "tear" or one == label), OTHER]


@router.post("/results/{result_id}/decision", status_code=status.HTTP_201_CREATED)
def decide(result_id: RowId, given: Decision, site: TheSite, caller: Radiographer) -> FeedbackView:
    """Record that an exposure was repeated, or why it was kept."""
    with site.database.write() as session:
        result, _ = _open_result(session, caller, result_id, for_room=True)
        feedback = _feedback(session, site, caller, result, Reply(given.reply))
        feedback.because = given.because
        tallies.decide(session, result, feedback)
    return FeedbackView.model_validate(feedback)


@router.post("/results/{result_id}/review", status_code=status.HTTP_201_CREATED)
def review(result_id: RowId, given: Review, site: TheSite, caller: Radiologist) -> FeedbackView:
    """Agree, correct, or grade what the model did not. Nothing is sent to the PACS."""
    with site.database.write() as session:
        result, pipeline = _open_result(session, caller, result_id, for_room=False)
        if given.label not in (labels := choices(pipeline, result.label)):
            raise conflict(f"the label must be one of {', '.join(labels)}")
        differs = Reply.CORRECTED if result.label else Reply.GRADED
        reply = Reply.AGREED if given.label == result.label else differs
        feedback = _feedback(session, site, caller, result, reply)
        feedback.label, feedback.note, result.reviewed = given.label, given.note, True
        session.add(feedback)
    return FeedbackView.model_validate(feedback)


def _open_result(
    session: Session, caller: Caller, result_id: int, *, for_room: bool
) -> tuple[Result, Pipeline]:
    result = find_result(session, caller, result_id)
    pipeline = PIPELINES.get(result.pipeline or "")
    if pipeline is None or pipeline.for_room != for_room:
        raise conflict(f"this result takes no {'decision' if for_room else 'review'}")
    if result.superseded:
        raise conflict("this result has been superseded: open its newest revision")
    if result.study.state is not StudyState.OPEN:
        raise conflict(f"this study is {result.study.state}")
    return result, pipeline


def _feedback(
    session: Session, site: Site, caller: Caller, result: Result, reply: Reply
) -> Feedback:
    note(session, site, caller.name, f"mark result {reply}", str(result.id))
    return Feedback(
        result_id=result.id, at=site.now(), actor=caller.name, role=caller.role, reply=reply
    )


@router.get("/feedback.csv", response_class=Spreadsheet)
def export_feedback(site: TheSite, caller: Radiologist) -> Response:
    """All feedback, oldest first, with the UIDs that find its images again."""
    query = select(Feedback).options(joinedload(Feedback.result).options(*WITH_CONTEXT))
    with site.database.snapshot() as connection, Session(connection) as session:
        said = session.scalars(query.order_by(Feedback.id).execution_options(yield_per=500))
        sheet = Spreadsheet.of("feedback", _COLUMNS, map(_row, said))
    audit(site, caller, "export feedback")
    return sheet


_COLUMNS = (
    *("at", "by", "role", "reply", "label", "because", "note"),
    *("result_id", "pipeline", "model_label", "side", "test", "superseded", "study_state"),
    *("patient_id", "accession_number", "study_instance_uid", "series_instance_uid"),
)


def _row(said: Feedback) -> tuple[object, ...]:
    result, study = said.result, said.result.study
    at = said.at.isoformat(timespec="seconds")
    return (
        *(at, said.actor, said.role, said.reply, said.label, said.because, said.note),
        *(result.id, result.pipeline, result.label, result.side, result.test, result.superseded),
        *(study.state, study.patient_id, study.accession, study.uid, result.instance.series_uid),
    )
