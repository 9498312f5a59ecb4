"""/api/v1/results"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from condyle.api.access import Caller, TheCaller, TheSite, audit, audit_list, audit_once
from condyle.api.shapes import Line, Page, RowId, TheWindow, View, found
from condyle.reports.view import WITH_CONTEXT, ResultView
from condyle.roles import Role
from condyle.store.feedback import Feedback, KeptBecause, Reply
from condyle.store.tables import Instance, Origin, Picture, Result
from condyle_models.finding import Status
from condyle_models.imaging.kinds import Kind
from condyle_models.registry import PIPELINES

router = APIRouter(tags=["results"])


class FeedbackView(View):
    at: datetime
    actor: str
    role: Role
    reply: Reply
    because: KeptBecause | None
    label: str | None
    note: str


class Listed(ResultView):
    """A result, and the newest feedback on it."""

    feedback: FeedbackView | None


class Case(View):
    """A result with all that is known about it.

    Picture 0 is the evidence, where `has_picture`; 1 to `slices` are the series, and `key_slice`
    is the one to open on. Revisions and feedback are newest first.
    """

    result: Listed
    caveat: str | None
    has_picture: bool
    slices: int
    key_slice: int | None
    study_state_reason: str | None
    successor_id: int | None
    revisions: list[Listed]
    feedback: list[FeedbackView]


def visible(caller: Caller) -> Select[Result]:
    return select(Result).filter_by(sender=caller.room) if caller.room else select(Result)


def find_result(session: Session, caller: Caller, result_id: int) -> Result:
    return found(session.scalar(visible(caller).filter_by(id=result_id)), "result")


def listed(session: Session, results: Sequence[Result]) -> list[Listed]:
    said = select(Feedback).where(Feedback.result_id.in_([result.id for result in results]))
    newest = {row.result_id: row for row in session.scalars(said.order_by(Feedback.id))}
    return [Listed.of(result, feedback=newest.get(result.id)) for result in results]


@router.get("/results")
def list_results(
    site: TheSite,
    caller: TheCaller,
    window: TheWindow,
    room: Annotated[Line | None, Query(description="The AE title that sent the image.")] = None,
    pipeline: Line | None = None,
    status: Status | None = None,
    kind: Kind | None = None,
    origin: Origin | None = None,
    hours: Annotated[int | None, Query(ge=1, le=100_000, description="No older than this.")] = None,
) -> Page[Listed]:
    """The current results: those that no revision has superseded."""
    wanted = {"sender": room, "pipeline": pipeline, "status": status, "origin": origin}
    query = visible(caller).filter_by(superseded=False, **{k: v for k, v in wanted.items() if v})
    if kind:
        query = query.where(Result.instance.has(Instance.kind == kind))
    if hours:
        # As a bound on the id, it ends the search instead of filtering all of history.
        recent = select(Result.id).where(Result.created_at >= site.now() - timedelta(hours=hours))
        oldest = recent.order_by(Result.created_at, Result.id).limit(1).correlate(None)
        query = query.where(Result.id >= oldest.scalar_subquery())
    with site.database.read() as session:
        rows, following = window.rows(session, query.options(*WITH_CONTEXT), Result.id)
        items = listed(session, rows)
    audit_list(site, caller, "list results", (item.id for item in items))
    return Page(items=items, next=following)


@router.get("/results/{result_id}")
def show_result(result_id: RowId, site: TheSite, caller: TheCaller) -> Case:
    with site.database.read() as session:
        result = find_result(session, caller, result_id)
        numbers = set(session.scalars(select(Picture.number).filter_by(result_id=result.id)))
        earlier = [one for one in result.lineage() if caller.room in (None, one.sender)]
        said = select(Feedback).filter_by(result_id=result.id).order_by(Feedback.id.desc())
        itself, *revisions = listed(session, [result, *earlier])
        case = Case(
            result=itself,
            caveat=PIPELINES[result.pipeline].caveat if result.pipeline in PIPELINES else None,
            has_picture=0 in numbers,
            slices=max(numbers, default=0),
            key_slice=None if result.key_slice is None else result.key_slice + 1,
            study_state_reason=result.study.state_reason,
            successor_id=session.scalar(select(Result.id).filter_by(predecessor_id=result.id)),
            revisions=revisions,
            feedback=[FeedbackView.model_validate(row) for row in session.scalars(said)],
        )
    audit(site, caller, "view result", str(result_id))
    return case


@router.get(
    "/results/{result_id}/pictures/{number}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def show_picture(
    result_id: RowId, number: Annotated[int, Path(ge=0, lt=2**31)], site: TheSite, caller: TheCaller
) -> Response:
    """Number 0 shows the evidence; from 1 on come the slices of a series."""
    query = visible(caller).join(Picture).where(Result.id == result_id, Picture.number == number)
    with site.database.read() as session:
        jpeg = found(session.scalar(query.with_only_columns(Picture.jpeg)), "picture")
    audit_once(site, caller, "view pictures", str(result_id))
    return Response(jpeg, media_type="image/jpeg")


@router.get("/rooms")
def list_rooms(site: TheSite, caller: TheCaller) -> list[str]:
    """The AE titles that have results."""
    if caller.room:
        return [caller.room]
    rooms = [""]
    with site.database.read() as session:
        # One look into the index for each room; DISTINCT would read all of it.
        after = select(func.min(Result.sender))
        while room := session.scalar(after.where(Result.sender > rooms[-1])):
            rooms.append(room)
    return rooms[1:]
