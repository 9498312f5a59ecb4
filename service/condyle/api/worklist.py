"""/api/v1/worklist: the radiologist's results, the most urgent first."""

from itertools import product
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from sqlalchemy import select, tuple_
from sqlalchemy.orm import aliased

from condyle.api.access import Radiologist, TheSite, audit_list
from condyle.api.results import Listed, find_result, listed
from condyle.api.search import Search, few_matches, matching
from condyle.api.shapes import Line, RowId, View
from condyle.reports.view import WITH_CONTEXT
from condyle.store.feedback import Feedback
from condyle.store.tables import Picture, Result, Study, StudyState
from condyle_models.pipeline import Urgency
from condyle_models.registry import PIPELINES

router = APIRouter(tags=["results"])

READ_PIPELINES = [name for name, pipeline in PIPELINES.items() if not pipeline.for_room]

_REVIEWED = {"open": (False,), "reviewed": (True,), "all": (False, True)}
_MOST_EXAMPLES = 4


class Worklist(View):
    """The most urgent first, and of equals the newest. Pass `next` as `before` to go on."""

    items: list[Listed]
    next: str | None


@router.get("/worklist")
def list_worklist(
    site: TheSite,
    caller: Radiologist,
    q: Search = None,
    show: Literal["open", "reviewed", "all"] = "open",
    pipeline: Line | None = None,
    urgency: Literal["urgent", "abnormal", "undecided", "information", "normal"] | None = None,
    before: Annotated[str | None, Query(pattern=r"^[0-9]-[0-9]{1,9}$")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> Worklist:
    """A withdrawn study's results are not open: they appear under `all` and `reviewed`."""
    with site.database.read() as session:
        rows, study_ids = Result, few_matches(session, q) if q else None
        if study_ids is not None:
            # Left to itself, the planner walks the whole worklist in order and filters it.
            theirs = select(Result).where(Result.study_id.in_(study_ids))
            rows = aliased(Result, theirs.cte().prefix_with("MATERIALIZED"))
        query = select(rows.urgency, rows.id).filter_by(superseded=False)
        if q and study_ids is None:
            query = query.where(rows.study.has(matching(q)))
        if show == "open":
            query = query.where(rows.study.has(Study.state != StudyState.WITHDRAWN))
        if urgency:
            query = query.filter_by(urgency=Urgency[urgency.upper()].value)
        if before:
            query = query.where(tuple_(rows.urgency, rows.id) < tuple(map(int, before.split("-"))))
        query = query.order_by(rows.urgency.desc(), rows.id.desc()).limit(limit + 1)
        # Each of these reads one run of an index, which is already in order.
        names = [name for name in READ_PIPELINES if pipeline in (None, name)]
        runs = [query.filter_by(pipeline=n, reviewed=r) for n, r in product(names, _REVIEWED[show])]
        keys = sorted((tuple(key) for run in runs for key in session.execute(run)), reverse=True)
        page = select(Result).where(Result.id.in_([result_id for _, result_id in keys[:limit]]))
        page = page.options(*WITH_CONTEXT).order_by(Result.urgency.desc(), Result.id.desc())
        items = listed(session, session.scalars(page).all())
    audit_list(site, caller, "list results", (item.id for item in items))
    following = "{}-{}".format(*keys[limit - 1]) if len(keys) > limit else None
    return Worklist(items=items, next=following)


class Example(View):
    result_id: int
    label: str


@router.get("/results/{result_id}/similar")
def list_similar(result_id: RowId, site: TheSite, caller: Radiologist) -> list[Example]:
    """The latest films that a reviewer here gave one of this result's two likeliest labels."""
    examples: list[Example] = []
    with site.database.read() as session:
        result = find_result(session, caller, result_id)
        scores = result.finding.scores
        if (
            result.pipeline not in READ_PIPELINES
            or PIPELINES[result.pipeline].takes != "radiograph"
        ):
            return []
        later = aliased(Feedback)
        overruled = select(later.id).filter_by(result_id=Feedback.result_id)
        comparable = Feedback.result.has(
            (Result.pipeline == result.pipeline)
            & (Result.study_id != result.study_id)
            & Result.study.has(Study.state == StudyState.OPEN)
        )
        pictured = select(Picture.number).filter_by(result_id=Feedback.result_id, number=0)
        confirmed = select(Feedback.result_id, Feedback.label).where(
            comparable, pictured.exists(), ~overruled.where(later.id > Feedback.id).exists()
        )
        for label in sorted(scores, key=lambda label: -scores[label])[:2]:
            latest = confirmed.where(Feedback.label == label).order_by(Feedback.id.desc())
            rows = session.execute(latest.limit(_MOST_EXAMPLES // 2))
            examples += map(Example.model_validate, rows)
    return examples
