"""/api/v1/drift: how each scanner's images and results have moved. It names no patient."""

from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Query

from condyle.api.access import Admin, TheSite
from condyle.api.shapes import View
from condyle.drift import ALERT_ABOVE, LEAST_CASES, History, measure_drift

router = APIRouter(tags=["quality"])


class Drift(View):
    """`ends` has the last day of each of a scanner's `weeks`. The most drifted scanner is first."""

    alert_above: float = ALERT_ABOVE
    least_cases: int = LEAST_CASES
    ends: list[date]
    scanners: list[History]


@router.get("/drift")
def show_drift(site: TheSite, _: Admin, weeks: Annotated[int, Query(ge=1, le=52)] = 12) -> Drift:
    now = site.now()
    with site.database.read() as session:
        scanners = measure_drift(session, now, test=site.settings.test_mode, weeks=weeks)
    scanners.sort(key=lambda one: -max((s.drift for s in one.weeks[-1].values()), default=-1))
    ends = [(now - timedelta(weeks=ago)).astimezone().date() for ago in reversed(range(weeks))]
    return Drift(ends=ends, scanners=scanners)
