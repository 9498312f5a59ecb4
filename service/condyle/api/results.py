"""/api/v1/results"""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel
from sqlalchemy import select

from condyle.api.access import TheCaller, TheSite, audit
from condyle.reports.view import WITH_CONTEXT, ResultView
from condyle.store.tables import Result

router = APIRouter()


class ResultPage(BaseModel):
    """Newest first. Pass `next` as `before` for the following page."""

    items: list[ResultView]
    next: int | None


@router.get("/results")
def list_results(
    site: TheSite,
    caller: TheCaller,
    before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> ResultPage:
    query = select(Result).filter_by(superseded=False).options(*WITH_CONTEXT)
    if caller.room:
        query = query.filter_by(sender=caller.room)
    if before:
        query = query.where(Result.id < before)
    with site.database.read() as session:
        rows = session.scalars(query.order_by(Result.id.desc()).limit(limit + 1)).all()
    items = [ResultView.of(row) for row in rows[:limit]]
    audit(site, caller, "list results", " ".join(str(item.id) for item in items))
    return ResultPage(items=items, next=items[-1].id if len(rows) > limit else None)
