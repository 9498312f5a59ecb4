"""The state of the whole installation, read at each scrape. Every service gives the same values."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import product

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from condyle.drift import measure_drift
from condyle.site import Site
from condyle.store import jobs
from condyle.store.tables import (
    Delivery,
    DeliveryState,
    Instance,
    Job,
    JobState,
    Origin,
    Queue,
    Result,
    Study,
    StudyState,
)

_SILENCE = timedelta(hours=4)
_DRIFT_KEPT = timedelta(minutes=10)

Values = Mapping[tuple[str, ...], float]


class Gauges(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site
        self._drift: tuple[datetime, GaugeMetricFamily] | None = None

    def collect(self) -> Iterator[GaugeMetricFamily]:
        site, now = self._site, self._site.now()
        disk = shutil.disk_usage(site.images.root)
        floor = site.settings.limits.min_free_mb << 20
        yield _single("disk_free_bytes", "Free space in the data folder", disk.free)
        yield _single("disk_size_bytes", "Size of the data folder's volume", disk.total)
        yield _single("disk_floor_bytes", "Free space below which images are refused", floor)
        yield _single("test_mode", "Whether unvalidated models run live", site.settings.test_mode)
        if site.settings.broker_url:
            yield _single("broker_up", "Whether Redis answers", site.bell.connected)
        destinations = [destination.name for destination in site.settings.destinations]
        try:
            with site.database.read() as session:
                stored = [
                    *_jobs(session, now),
                    *_deliveries(session, destinations, now),
                    _senders(session, now),
                    _held(session),
                    self._recent_drift(session, now),
                ]
        except SQLAlchemyError:
            stored = []
        yield _single("database_up", "Whether the database answers", bool(stored))
        yield from stored

    def _recent_drift(self, session: Session, now: datetime) -> GaugeMetricFamily:
        """It reads nine weeks of results and moves over days, so most scrapes reuse it."""
        if self._drift is None or now - self._drift[0] > _DRIFT_KEPT:
            self._drift = now, _drift(session, now, self._site.settings.test_mode)
        return self._drift[1]


def _jobs(session: Session, now: datetime) -> Iterator[GaugeMetricFamily]:
    states = (*jobs.UNFINISHED, JobState.FAILED)
    counts: dict[tuple[str, ...], float] = dict.fromkeys(product(Queue, states), 0)
    query = select(Job.queue, Job.state, func.count()).where(Job.state.in_(states))
    query = query.join(Job.study).where(Study.state == StudyState.OPEN)
    for queue, state, count in session.execute(query.group_by(Job.queue, Job.state)):
        counts[queue, state] = count
    yield _gauge("jobs", "Jobs that are not done", ("queue", "state"), counts)

    ages: dict[tuple[str, ...], float] = {}
    for queue, priority in product(Queue, ("live", "background")):
        alike = jobs.RUNNABLE.where(
            Job.queue == queue, Job.background == (priority == "background")
        )
        ages[queue, priority] = _age_s(
            session.scalar(alike.with_only_columns(func.min(Job.due_at))), now
        )
    meaning = "How long the oldest due job has waited for a worker"
    yield _gauge("oldest_job_seconds", meaning, ("queue", "priority"), ages)


def _deliveries(
    session: Session, destinations: Sequence[str], now: datetime
) -> Iterator[GaugeMetricFamily]:
    """A destination that has left the settings is shown for as long as reports wait for it."""
    states = (DeliveryState.PENDING, DeliveryState.FAILED)
    counts: dict[tuple[str, ...], float] = dict.fromkeys(product(destinations, states), 0)
    ages: dict[tuple[str, ...], float] = {(name,): 0 for name in destinations}
    query = (
        select(Delivery.destination, Delivery.state, func.count(), func.min(Result.created_at))
        .join(Delivery.result)
        .join(Result.study)
        .where(Delivery.state.in_(states), Study.state == StudyState.OPEN)
        .group_by(Delivery.destination, Delivery.state)
    )
    for name, state, count, oldest in session.execute(query):
        counts[name, state] = count
        if state is DeliveryState.PENDING:
            ages[name,] = _age_s(oldest, now)
    yield _gauge("undelivered", "Deliveries that are not made", ("destination", "state"), counts)
    meaning = "Age of the oldest report that is still being tried"
    yield _gauge("oldest_delivery_seconds", meaning, ("destination",), ages)


def _senders(session: Session, now: datetime) -> GaugeMetricFamily:
    """A room is silent only if it is usually busy at these hours, on this day of the week."""
    counts: dict[tuple[str, ...], float] = {}
    for period, end in (("week_before", now - timedelta(weeks=1)), ("latest", now)):
        query = (
            select(Instance.sender, func.count(Instance.study_id.distinct()))
            .where(Instance.received_at.between(end - _SILENCE, end))
            .filter_by(origin=Origin.LIVE)
            .group_by(Instance.sender)
        )
        for sender, count in session.execute(query):
            counts.setdefault((sender, "latest"), 0)
            counts[sender, period] = count
    meaning = "Live studies in the latest four hours, and in the same hours a week before"
    return _gauge("sender_studies", meaning, ("sender", "period"), counts)


def _held(session: Session) -> GaugeMetricFamily:
    held = session.scalar(select(func.count(Study.id)).filter_by(state=StudyState.HELD))
    return _single("held_studies", "Studies that wait for an administrator", held or 0)


def _drift(session: Session, now: datetime, test: bool) -> GaugeMetricFamily:
    values: Values = {
        (history.pipeline, history.scanner, signal): shift.drift
        for history in measure_drift(session, now, test=test)
        for signal, shift in history.weeks[-1].items()
    }
    meaning = "Shift of the last seven days from the weeks before, in SDs beyond chance"
    return _gauge("drift", meaning, ("pipeline", "scanner", "signal"), values)


def _age_s(moment: datetime | None, now: datetime) -> float:
    return max((now - moment).total_seconds(), 0) if moment else 0


def _single(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return _gauge(name, meaning, (), {(): value})


def _gauge(name: str, meaning: str, labels: Sequence[str], values: Values) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"condyle_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric([str(part) for part in key], value)
    return family
