"""Whether a scanner's images, verdicts or agreement with feedback have moved. Names no patient."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from condyle.store.feedback import truth
from condyle.store.tables import Instance, Origin, Result
from condyle_models.registry import PIPELINES

ALERT_ABOVE = 0.3
LEAST_CASES = 20
_BASELINE_WEEKS = 8
# Some ten signals are watched on every scanner, week after week, so chance gets a wide berth.
_STANDARD_ERRORS = 3
_TRAITS = ("brightness", "contrast", "grain")
_AGREEMENT = "agreement"

Family = Literal["input", "answers", "agreement"]


@dataclass(frozen=True)
class Shift:
    """One signal in one week.

    Attributes:
        borrowed: The scanner has no history, so the baseline is that of the others.
        drift: The size of the shift, in standard deviations, beyond what chance explains.
    """

    family: Family
    cases: int
    value: float
    baseline: float
    borrowed: bool
    drift: float


@dataclass(frozen=True)
class History:
    """Shifts by signal, for periods of seven days. The last one ends now."""

    pipeline: str
    scanner: str
    weeks: list[dict[str, Shift]]


@dataclass(frozen=True)
class _Sums:
    n: int = 0
    total: float = 0
    squares: float = 0

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.n + other.n, self.total + other.total, self.squares + other.squares)

    @property
    def mean(self) -> float:
        return self.total / self.n


# By pipeline and scanner, then by signal and how many weeks ago.
_Ledger = dict[tuple[str, str], dict[tuple[str, int], _Sums]]


def measure_drift(session: Session, now: datetime, *, test: bool, weeks: int = 1) -> list[History]:
    ledger = _read(session, now, weeks + _BASELINE_WEEKS, test)
    return [
        History(*source, [_week(ledger, source, ago) for ago in reversed(range(weeks))])
        for source in sorted(ledger)
    ]


def _read(session: Session, now: datetime, weeks: int, test: bool) -> _Ledger:
    starts = [now - timedelta(weeks=ago + 1) for ago in range(weeks)]
    week = case(*((Result.created_at > start, ago) for ago, start in enumerate(starts)))
    keys = (Result.pipeline, Instance.scanner, week.label("ago"), Result.label)
    cases = (
        select(*keys, truth().label("truth"), *(getattr(Result, trait) for trait in _TRAITS))
        .join(Result.instance)
        .where(Result.created_at > starts[-1], Result.origin == Origin.LIVE, Result.test == test)
        .where(~Result.superseded, Result.pipeline.in_(PIPELINES))
        .subquery()
    )
    alike, traits = list(cases.c)[: -len(_TRAITS)], list(cases.c)[-len(_TRAITS) :]
    sums = [func.sum(power) for trait in traits for power in (trait, trait * trait)]
    ledger: _Ledger = defaultdict(lambda: defaultdict(_Sums))
    for name, scanner, ago, label, said, n, measured, *totals in session.execute(
        select(*alike, func.count(), func.count(cases.c.grain), *sums).group_by(*alike)
    ):
        pipeline, signals = PIPELINES[name], ledger[name, scanner or "unnamed"]
        for trait, total, squares in zip(_TRAITS, totals[::2], totals[1::2], strict=True):
            signals[trait, ago] += _Sums(measured, total or 0, squares or 0)
        for one in (*pipeline.labels, None):
            signals[f"verdict {one}" if one else "no verdict", ago] += _Sums(n, n * (one == label))
        if said and (right := pipeline.is_right(label, said)) is not None:
            signals[_AGREEMENT, ago] += _Sums(n, n * right)
    return ledger


def _week(ledger: _Ledger, source: tuple[str, str], ago: int) -> dict[str, Shift]:
    def before(signal: str, sources: Iterable[tuple[str, str]]) -> _Sums:
        weeks = range(ago + 1, ago + 1 + _BASELINE_WEEKS)
        parts = (ledger[one].get((signal, week), _Sums()) for one in sources for week in weeks)
        return sum(parts, _Sums())

    shifts = {}
    for (signal, week), recent in ledger[source].items():
        if week != ago or recent.n < LEAST_CASES:
            continue
        baseline = before(signal, [source])
        if borrowed := baseline.n < LEAST_CASES:
            baseline = before(signal, (other for other in ledger if other[0] == source[0]))
        if baseline.n >= LEAST_CASES:
            family, size = _size(signal, recent, baseline)
            chance = _STANDARD_ERRORS * math.sqrt(1 / recent.n + 1 / baseline.n)
            drift = round(max(0, size - chance), 3)
            shifts[signal] = Shift(family, recent.n, recent.mean, baseline.mean, borrowed, drift)
    return shifts


def _size(signal: str, recent: _Sums, baseline: _Sums) -> tuple[Family, float]:
    if signal in _TRAITS:
        spread = math.sqrt(max(baseline.squares / baseline.n - baseline.mean**2, 1e-6))
        return "input", abs(recent.mean - baseline.mean) / spread
    fall = _angle(baseline) - _angle(recent)
    return ("agreement", fall) if signal == _AGREEMENT else ("answers", abs(fall))


def _angle(share: _Sums) -> float:
    """Anscombe's transform: on this scale a share's standard deviation is 1, even near 0."""
    return 2 * math.asin(math.sqrt((share.total + 3 / 8) / (share.n + 3 / 4)))
