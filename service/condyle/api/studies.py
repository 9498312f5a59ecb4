"""/api/v1/studies"""

from datetime import date, datetime
from typing import Literal

from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import Session

from condyle.api.access import Admin, TheSite, audit, audit_list, note
from condyle.api.queues import DeliveryView
from condyle.api.search import Search, few_matches, matching
from condyle.api.shapes import FilledLine, Form, Page, RowId, TheWindow, View, conflict, found
from condyle.api.system import KEPT_ASIDE
from condyle.api.timeline import Step, timeline
from condyle.bell import Topic
from condyle.store import studies
from condyle.store.tables import Delivery, Result, Study, StudyState

router = APIRouter(prefix="/studies", tags=["administration"])


class StudyView(View):
    id: int
    uid: str
    patient_id: str
    patient_name: str
    birth_date: date | None
    accession: str
    description: str
    taken_on: date | None
    received_at: datetime
    state: StudyState
    state_reason: str | None


class StudyHistory(View):
    """`sent` is what has left, or may have: after a withdrawal it must be corrected by hand."""

    study: StudyView
    timeline: list[Step]
    sent: list[DeliveryView]


class Reason(Form):
    reason: FilledLine


@router.get("")
def list_studies(
    site: TheSite,
    caller: Admin,
    window: TheWindow,
    q: Search = None,
    show: Literal["all", "held", "withdrawn", "aside"] = "all",
) -> Page[StudyView]:
    """`aside` lists the studies with an image that was kept but not analysed."""
    query = select(Study)
    if show == "aside":
        query = query.where(Study.id.in_(KEPT_ASIDE))
    elif show != "all":
        query = query.filter_by(state=StudyState(show))
    with site.database.read() as session:
        if q:
            ids = few_matches(session, q)
            query = query.where(matching(q) if ids is None else Study.id.in_(ids))
        rows, following = window.rows(session, query, Study.id)
    audit_list(site, caller, "list studies", (row.id for row in rows))
    return Page(items=[StudyView.model_validate(row) for row in rows], next=following)


@router.get("/{study_id}")
def show_study(study_id: RowId, site: TheSite, caller: Admin) -> StudyHistory:
    with site.database.read() as session:
        history = _history(session, found(session.get(Study, study_id), "study"))
    audit(site, caller, "view study", str(study_id))
    return history


@router.post("/{study_id}/hold")
def hold_study(study_id: RowId, given: Reason, site: TheSite, caller: Admin) -> StudyHistory:
    """Pause a study's jobs and deliveries while its patient is in doubt."""
    with site.database.write() as session:
        study = _study_in(session, study_id, StudyState.OPEN)
        studies.hold(study, given.reason)
        note(session, site, caller.name, "hold study", str(study_id))
        return _history(session, study)


@router.post("/{study_id}/release")
def release_study(study_id: RowId, site: TheSite, caller: Admin) -> StudyHistory:
    """Go on under the study's first patient. What named another patient stays aside."""
    with site.database.write() as session:
        study = _study_in(session, study_id, StudyState.HELD)
        studies.release(study)
        note(session, site, caller.name, "release study", str(study_id))
        history = _history(session, study)
    site.bell.ring(Topic.JOBS)
    site.bell.ring(Topic.DELIVERIES)
    return history


@router.post("/{study_id}/withdraw")
def withdraw_study(study_id: RowId, given: Reason, site: TheSite, caller: Admin) -> StudyHistory:
    """Stop a study for good, as when it was taken under the wrong patient."""
    with site.database.write() as session:
        study = _study_in(session, study_id, StudyState.OPEN, StudyState.HELD)
        studies.withdraw(session, study, given.reason, site.now())
        note(session, site, caller.name, "withdraw study", str(study_id))
        return _history(session, study)


def _study_in(session: Session, study_id: int, *states: StudyState) -> Study:
    study = found(session.get(Study, study_id), "study")
    if study.state not in states:
        raise conflict(f"this study is {study.state}")
    return study


def _history(session: Session, study: Study) -> StudyHistory:
    its = select(Delivery).join(Delivery.result).where(Result.study_id == study.id)
    deliveries = list(session.scalars(its.order_by(Delivery.id)))
    return StudyHistory(
        study=StudyView.model_validate(study),
        timeline=timeline(session, study, deliveries),
        sent=[DeliveryView.model_validate(one) for one in deliveries if one.attempts],
    )
