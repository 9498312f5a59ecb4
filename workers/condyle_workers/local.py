"""The embedded dispatcher: a thread for each worker process, woken as a job is written."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from condyle.bell import Topic
from condyle.loop import Loop
from condyle.site import Site
from condyle.store import jobs
from condyle.store.tables import Job, Queue
from condyle_workers.process import WorkerProcess

_PAUSE_S = 0.02


@contextmanager
def local_workers(site: Site) -> Iterator[Callable[[], list[str]]]:
    """Run workers for each queue. Gives a function that lists why any is not ready."""
    analysis = site.settings.analysis
    queues = [Queue.RADIOGRAPH] * analysis.radiograph_workers + [Queue.MR] * analysis.mr_workers
    with ExitStack() as running:
        workers = [(queue, running.enter_context(WorkerProcess(site, queue))) for queue in queues]
        for queue, worker in workers:
            loop = Loop(f"{queue} worker", partial(_turn, site, queue, worker))
            site.bell.listen(Topic.JOBS, loop.wake)
            running.enter_context(loop)
        yield lambda: [f"{queue} worker: {w.problem}" for queue, w in workers if w.problem]


def _turn(site: Site, queue: Queue, worker: WorkerProcess) -> float | None:
    if not worker.ready():
        return None
    with site.database.read() as session:
        job_id = session.scalar(jobs.due(queue, site.now()).with_only_columns(Job.id).limit(1))
        if job_id is None:
            soonest = jobs.runnable(queue).with_only_columns(Job.due_at).order_by(Job.due_at)
            due_at = session.scalar(soonest.limit(1))
            return (due_at - site.now()).total_seconds() if due_at else None
    return 0 if worker.run(job_id) else _PAUSE_S
