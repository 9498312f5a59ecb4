"""The scaled dispatcher: a Celery worker, on a thread, for each worker process.

Its task only hands the id on, so models load in a spawned child: outside Celery's start limit, and
never before a fork. The solo pool takes no message while it is busy, so an idle worker gets it.
Celery's command line is not used, since it would take over logging and signals.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from celery.exceptions import WorkerShutdown
from celery.worker import state

from condyle.loop import Loop
from condyle.site import Site
from condyle_workers.celery_app import TASK, celery_app, queue_name
from condyle_workers.process import WorkerProcess


@contextmanager
def consuming(site: Site, workers: Sequence[WorkerProcess]) -> Iterator[None]:
    with ExitStack() as running:
        for worker in workers:
            running.enter_context(Loop(f"{worker.queue} consumer", partial(_consume, site, worker)))
            running.enter_context(Loop(f"{worker.queue} warmer", partial(_keep_warm, worker)))
        try:
            yield
        finally:
            state.should_stop = 0  # Celery's warm shutdown: the exit code, read between tasks.


def _keep_warm(worker: WorkerProcess) -> None:
    worker.ready()


def _consume(site: Site, worker: WorkerProcess) -> float | None:
    """Returns when Redis goes away, the models no longer load, or the worker is stopped."""
    if not (worker.ready() and site.bell.connected):
        return None
    assert site.settings.broker_url

    def run_job(job_id: int) -> None:
        if not worker.run(job_id) and worker.problem:
            raise WorkerShutdown  # Leave the queue to workers that can serve it.

    with celery_app(site.settings.broker_url) as app:
        app.task(run_job, name=TASK, shared=False)
        app.WorkController(
            queues=[queue_name(worker.queue)],
            pool_cls="solo",
            concurrency=1,
            use_eventloop=False,  # There is only one in a process.
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        ).start()
    return None
