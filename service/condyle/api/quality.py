"""/api/v1/quality: how often exposures are flagged and repeated. It names no patient."""

from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import InstrumentedAttribute

from condyle.api.access import Staff, TheSite
from condyle.api.shapes import Line, View
from condyle.api.spreadsheet import Spreadsheet
from condyle.store.feedback import KeptBecause, Reply
from condyle.store.tallies import Tally, week_of

router = APIRouter(tags=["quality"])


class Rates(View):
    """`flag_rate` is of the exposures that were judged; `repeat_rate` is of all.

    A reason's rates are shares of all exposures in the period, so the reasons add up to the total.
    """

    name: str
    exposures: int = 0
    judged: int = 0
    flagged: int = 0
    repeated: int = 0
    flag_rate: float | None = None
    repeat_rate: float | None = None


class Quality(View):
    """A week is named by its Monday. `kept` counts why exposures were kept."""

    total: Rates
    weeks: list[Rates]
    rooms: list[Rates]
    reasons: list[Rates]
    kept: dict[KeptBecause, int]


def _sum(condition: ColumnElement[bool] | InstrumentedAttribute[bool]) -> ColumnElement[int]:
    return func.sum(case((condition, Tally.exposures), else_=0))


_COUNTS = (
    func.sum(Tally.exposures),
    _sum(Tally.judged),
    _sum(Tally.flagged),
    _sum(Tally.outcome == Reply.REPEATED),
)


@router.get("/quality")
def show_quality(
    site: TheSite,
    _: Staff,
    weeks: Annotated[int, Query(ge=1, le=520)] = 12,
    room: Line | None = None,
) -> Quality:
    """Exposures made in test mode are counted apart, and shown only in test mode."""
    mondays = [week_of(site.now()) - timedelta(weeks=ago) for ago in reversed(range(weeks))]
    conditions = [Tally.week >= mondays[0], Tally.test == site.settings.test_mode]
    if room:
        conditions.append(Tally.room == room)

    def by(column: InstrumentedAttribute[Any]) -> dict[str, list[int]]:
        query = select(column, *_COUNTS).where(*conditions).group_by(column).order_by(column)
        return {str(name): counts for name, *counts in session.execute(query) if counts[0]}

    with site.database.read() as session:
        by_week, by_room, by_reason, by_outcome = map(
            by, (Tally.week, Tally.room, Tally.reason, Tally.outcome)
        )
    none = [0] * len(_COUNTS)
    total = [sum(column) for column in zip(none, *by_room.values(), strict=True)]
    return Quality(
        total=_rates("all", total),
        weeks=[_rates(str(monday), by_week.get(str(monday), none)) for monday in mondays],
        rooms=[_rates(name, counts) for name, counts in by_room.items()],
        reasons=[_rates(name or "no fault", counts, total) for name, counts in by_reason.items()],
        kept={because: by_outcome.get(because, none)[0] for because in KeptBecause},
    )


def _rates(name: str, counts: list[int], whole: list[int] | None = None) -> Rates:
    exposures, judged, flagged, repeated = counts
    all_exposures, all_judged, *_ = whole or counts
    return Rates(
        name=name,
        exposures=exposures,
        judged=judged,
        flagged=flagged,
        repeated=repeated,
        flag_rate=round(flagged / all_judged, 4) if all_judged else None,
        repeat_rate=round(repeated / all_exposures, 4) if all_exposures else None,
    )


@router.get("/quality.csv", response_class=Spreadsheet)
def export_quality(quality: Annotated[Quality, Depends(show_quality)]) -> Response:
    tables = {"week": quality.weeks, "room": quality.rooms, "reason": quality.reasons}
    rows = [(by, *dict(rates).values()) for by, table in tables.items() for rates in table]
    return Spreadsheet.of("quality", ("by", *Rates.model_fields), rows)
