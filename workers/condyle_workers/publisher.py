"""Sends the ids of due jobs to Celery, and sends again what has stalled.

Each id that is sent leaves a mark in Redis, so that other services do not send it too. The mark
lasts while messages wait in its list, and a few seconds more. A job that is still due by then has
lost its message. If Redis restarts empty, the marks go with the messages.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from kombu.exceptions import OperationalError
from redis import RedisError
from sqlalchemy import Row

from condyle.bell import Topic
from condyle.broker import connect
from condyle.loop import Loop
from condyle.site import Site
from condyle.store import jobs
from condyle.store.tables import Queue
from condyle_workers.celery_app import BACKGROUND, LIVE, TASK, celery_app, list_name, queue_name

STALLED_AFTER_S = 5

# A backlog stays in the database: Redis gets only the head of each queue.
WINDOW = 32


def publisher(site: Site, queue: Queue) -> Loop:
    loop = Loop(f"{queue} publisher", Publication(site, queue))
    for topic in (Topic.JOBS, Topic.RESULTS):  # A finished job makes room in the window.
        site.bell.listen(topic, loop.wake)
    return loop


class Publication:
    """One turn of a queue's publisher."""

    def __init__(self, site: Site, queue: Queue) -> None:
        url = site.settings.broker_url
        assert url
        self._site, self._queue = site, queue
        self._redis, self._celery = connect(url), celery_app(url)

    def __call__(self) -> float | None:
        now = self._site.now()
        with self._site.database.engine.connect() as connection:
            self._send(jobs.due(connection, self._queue, now, WINDOW))
            return jobs.next_due_s(connection, self._queue, now)

    def _send(self, due: Sequence[Row[int, datetime, bool]]) -> None:
        with suppress(RedisError, OperationalError):  # The bell reports it, and rings on return.
            for priority in (LIVE, BACKGROUND):
                alike = [job for job in due if job.background == (priority == BACKGROUND)]
                # A job that falls due again, for another attempt, gets another mark.
                marks = [f"condyle.sent:{job.id}:{job.due_at.timestamp()}" for job in alike]
                for job, unsent in zip(alike, self._mark(marks, priority), strict=True):
                    if unsent:
                        name = queue_name(self._queue)
                        self._celery.send_task(TASK, [job.id], queue=name, priority=priority)

    def _mark(self, marks: Sequence[str], priority: int) -> list[bool]:
        """Which of the marks are new."""
        if not marks:
            return []
        commands = self._redis.pipeline(transaction=False)
        for mark in marks:
            commands.set(mark, 1, nx=True, ex=STALLED_AFTER_S)
        if self._redis.llen(list_name(self._queue, priority)):
            for mark in marks:
                commands.expire(mark, STALLED_AFTER_S)
        return [bool(answer) for answer in commands.execute()[: len(marks)]]
