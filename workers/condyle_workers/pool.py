"""The worker processes of one host, whichever dispatcher feeds them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from condyle.site import Site
from condyle.store.tables import Queue
from condyle_workers.process import WorkerProcess


@contextmanager
def worker_pool(site: Site, queues: Iterable[Queue] = Queue) -> Iterator[list[WorkerProcess]]:
    """Each process serves one queue, so MR work cannot occupy a radiograph's worker."""
    analysis = site.settings.analysis
    sizes = {Queue.RADIOGRAPH: analysis.radiograph_workers, Queue.MR: analysis.mr_workers}
    with ExitStack() as running:
        yield [
            running.enter_context(WorkerProcess(site, queue))
            for queue in queues
            for _ in range(sizes[queue])
        ]


def problems(workers: Sequence[WorkerProcess]) -> list[str]:
    """Why any of them is not ready."""
    return [f"{worker.queue} worker: {worker.problem}" for worker in workers if worker.problem]
