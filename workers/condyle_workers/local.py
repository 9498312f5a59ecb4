"""The embedded dispatcher: a thread for each worker process, woken as a job is written."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from condyle.bell import Topic
from condyle.loop import Loop
from condyle.site import Site
from condyle.store import jobs
from condyle.store.tables import Queue
from condyle_workers.process import WorkerProcess

_PAUSE_S = 0.02


@contextmanager
def dispatching(site: Site, workers: Sequence[WorkerProcess]) -> Iterator[None]:
    with ExitStack() as running:
        for worker in workers:
            loop = Loop(f"{worker.queue} worker", partial(_turn, site, worker))
            site.bell.listen(Topic.JOBS, loop.wake)
            running.enter_context(loop)
        yield


def _turn(site: Site, worker: WorkerProcess) -> float | None:
    if not worker.ready():
        return None
    if worker.queue is Queue.MR:
        site.right_of_way.give_way()
    now = site.now()
    with site.database.engine.connect() as connection:
        due = jobs.due(connection, worker.queue, now, most=1)
        if not due:
            return jobs.next_due_s(connection, worker.queue, now)
    return 0 if worker.run(due[0].id) else _PAUSE_S
