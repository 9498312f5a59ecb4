"""New results as they are written: read once, however many screens are listening."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Self

from sqlalchemy import Connection, bindparam, func, select

from condyle.bell import Topic
from condyle.loop import Loop
from condyle.reports.view import WITH_CONTEXT, ResultView
from condyle.site import Site
from condyle.store import jobs
from condyle.store.tables import Instance, Job, JobKind, Origin, Queue, Result, Study, StudyState

_PATIENCE_S = 1
_BATCH = 200
_BACKLOG = 2 * _BATCH

_ALERTS = (
    select(Result)
    .where(Result.id > bindparam("after"), Result.origin == Origin.LIVE)
    .where(Result.study.has(Study.state == StudyState.OPEN))
    .options(*WITH_CONTEXT)
    .order_by(Result.id)
    .limit(_BATCH)
)
_ANALYSING = (
    jobs.RUNNABLE.join(Job.instance)
    .where(Job.queue == Queue.RADIOGRAPH, Job.kind == JobKind.FILM)
    .where(~Job.background, ~Instance.for_processing)
    .with_only_columns(Instance.sender)
)
_DOUBTED = select(Study.id, Study.received_at).where(
    Study.state.in_((StudyState.HELD, StudyState.WITHDRAWN))
)


@dataclass(frozen=True)
class Alert:
    result_id: int
    room: str
    json: str
    queue: Queue

    @classmethod
    def of(cls, result: Result) -> Self:
        json = ResultView.of(result).model_dump_json()
        return cls(result.id, result.sender, json, result.instance.queue)


@dataclass(frozen=True)
class Rooms:
    """What a room screen must know besides the results.

    Attributes:
        analysing: The rooms whose newest exposure has no result yet.
        doubted: Recent studies that are held or withdrawn.
    """

    analysing: frozenset[str] = frozenset()
    doubted: tuple[int, ...] = ()


# None wakes a subscriber to find the feed closed.
News = Alert | Rooms | None


class Feed:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._subscribers: set[asyncio.Queue[News]] = set()
        self.newest_id = self._read_id = 0
        self.rooms = Rooms()
        self.closed = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._site.database.read() as session:
            self.newest_id = session.scalar(select(func.max(Result.id))) or 0
        self._read_id = self.newest_id
        reader = Loop("feed", partial(self._turn, asyncio.get_running_loop()), _PATIENCE_S)
        self._site.bell.listen(Topic.RESULTS, reader.wake)
        with reader:
            yield

    def close(self) -> None:
        """End the streams, which would otherwise hold up the server's shutdown."""
        self.closed = True
        self._publish(None)

    @contextmanager
    def subscribe(self) -> Iterator[asyncio.Queue[News]]:
        """A queue of all news after `newest_id`. One that fills up misses what comes next."""
        queue: asyncio.Queue[News] = asyncio.Queue(_BACKLOG)
        self._subscribers.add(queue)
        try:
            yield queue
        finally:
            self._subscribers.remove(queue)

    async def since(self, result_id: int) -> list[Alert]:
        """The next alerts. A study from the archive raises none, nor does one in doubt."""
        return (await asyncio.to_thread(self._read, result_id))[1]

    def _read(self, result_id: int) -> tuple[Rooms, list[Alert]]:
        with self._site.database.read() as session:
            # In this order, a room that is no longer analysing has its result among the alerts.
            rooms = self._read_rooms(session.connection())
            return rooms, [
                Alert.of(result) for result in session.scalars(_ALERTS, {"after": result_id})
            ]

    def _read_rooms(self, connection: Connection) -> Rooms:
        yesterday = self._site.now() - timedelta(days=1)
        return Rooms(
            frozenset(connection.scalars(_ANALYSING)),
            tuple(sorted(study for study, at in connection.execute(_DOUBTED) if at > yesterday)),
        )

    def _turn(self, loop: asyncio.AbstractEventLoop) -> float | None:
        rooms, alerts = self._read(self._read_id)
        self._read_id = alerts[-1].result_id if alerts else self._read_id
        more = len(alerts) == _BATCH
        loop.call_soon_threadsafe(self._announce, None if more else rooms, alerts)
        return 0 if more else None

    def _announce(self, rooms: Rooms | None, alerts: list[Alert]) -> None:
        for alert in alerts:
            self.newest_id = alert.result_id
            self._publish(alert)
        if rooms and rooms != self.rooms:
            self.rooms = rooms
            self._publish(rooms)
        if any(alert.queue is Queue.RADIOGRAPH for alert in alerts):
            # After the streams that have just been woken.
            asyncio.get_running_loop().call_soon(self._site.right_of_way.release)

    def _publish(self, news: News) -> None:
        for queue in self._subscribers:
            with suppress(asyncio.QueueFull):
                queue.put_nowait(news)
