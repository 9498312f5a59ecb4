"""New results as they are written: read once, however many screens are listening."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from condyle.bell import Topic
from condyle.logs import log
from condyle.reports.view import WITH_CONTEXT, ResultView
from condyle.site import Site
from condyle.store.tables import Origin, Result, Study, StudyState

_PATIENCE_S = 2
_BATCH = 200


class Feed:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._subscribers: set[asyncio.Queue[ResultView]] = set()
        self.newest_id = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._site.database.read() as session:
            self.newest_id = session.scalar(select(func.max(Result.id))) or 0
        woken, loop = asyncio.Event(), asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # Workers finish their jobs after the API has stopped.
                loop.call_soon_threadsafe(woken.set)

        self._site.bell.listen(Topic.RESULTS, wake)
        task = asyncio.create_task(self._follow(woken))
        yield
        task.cancel()

    @contextmanager
    def subscribe(self) -> Iterator[asyncio.Queue[ResultView]]:
        """A queue of every alert after `newest_id`."""
        queue: asyncio.Queue[ResultView] = asyncio.Queue()
        self._subscribers.add(queue)
        try:
            yield queue
        finally:
            self._subscribers.remove(queue)

    async def since(self, result_id: int) -> list[ResultView]:
        """The next alerts. A study from the archive raises none, nor does one in doubt."""
        query = (
            select(Result)
            .join(Result.study)
            .where(Result.id > result_id, Result.origin == Origin.LIVE)
            .where(Study.state == StudyState.OPEN)
            .options(*WITH_CONTEXT)
            .order_by(Result.id)
            .limit(_BATCH)
        )

        def read() -> list[ResultView]:
            with self._site.database.read() as session:
                return [ResultView.of(result) for result in session.scalars(query)]

        return await asyncio.to_thread(read)

    async def _follow(self, woken: asyncio.Event) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_S):
                    await woken.wait()
            woken.clear()
            try:
                views = await self.since(self.newest_id)
            except SQLAlchemyError:
                log.exception("feed_failed")
                continue
            for view in views:
                self.newest_id = view.id
                for queue in self._subscribers:
                    queue.put_nowait(view)
            if len(views) == _BATCH:
                woken.set()
