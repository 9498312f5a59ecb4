"""A child process with warm models. A decoder that crashes or hangs takes only it down."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Self
from uuid import UUID, uuid4

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import configure_mappers

from condyle.bell import Topic
from condyle.logs import configure_logs, log
from condyle.settings import Settings
from condyle.site import Site
from condyle.store import jobs
from condyle.store.tables import JobState, Queue
from condyle_models.errors import CondyleError
from condyle_workers.outcome import Outcome

_LOAD_TIMEOUT_S = 300
_RELOAD_PAUSE_S = 15
_MR_NICENESS = 10
# glibc would hand each film's buffers back to the kernel, and fault them in again for the next.
_KEEP_BUFFERS = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


class WorkerProcess:
    """Runs one job at a time.

    Attributes:
        problem: Why it cannot take a job, or None once its models are warm.
    """

    def __init__(self, site: Site, queue: Queue) -> None:
        self._site, self.queue = site, queue
        self._child: tuple[BaseProcess, Connection] | None = None
        self._in_use = threading.RLock()
        self._reload_at = 0.0
        self._warm = site.metrics.workers_ready.labels(queue, site.settings.analysis.device)
        site.metrics.attempts.labels(queue, "crashed")
        self.problem: str | None = "loading its models"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()

    def ready(self) -> bool:
        """Start the child if there is none, and wait for its models."""
        with self._in_use:
            if self._child and not self._child[0].is_alive():
                self._kill()
            if not self._child and time.monotonic() >= self._reload_at:
                self._start()
            return self.problem is None

    def run(self, job_id: int) -> bool:
        """Run a job, and tell the rest of the service. False if this worker could not take it."""
        lease = uuid4()
        with self._in_use:
            if not self.ready():
                return False
            assert self._child
            try:
                self._child[1].send((job_id, lease))
                outcome: Outcome | None = self._answer(self._site.settings.analysis.timeout_s)
            except (EOFError, OSError) as error:
                self._kill()
                slow = isinstance(error, TimeoutError)
                self._free(job_id, lease, "it took too long" if slow else "the worker crashed")
                return True
        if outcome:
            self._announce(outcome)
        return outcome is not None

    def _start(self) -> None:
        # Spawned, not forked: neither threads nor a CUDA context survive a fork.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        arguments = (self._site.settings, self.queue, log.get_effective_level(), theirs)
        child = context.Process(target=_work, args=arguments, daemon=True)
        os.environ.update(_KEEP_BUFFERS)
        child.start()
        theirs.close()
        self._child = child, ours
        try:
            self.problem = self._answer(_LOAD_TIMEOUT_S)
        except (EOFError, OSError):
            self.problem = "it stopped while loading its models"
        if self.problem:
            log.error("worker_not_ready", queue=self.queue, reason=self.problem)
            self._kill()
            self._reload_at = time.monotonic() + _RELOAD_PAUSE_S
        else:
            self._warm.inc()

    def _answer(self, timeout_s: float) -> Any:
        assert self._child
        if not self._child[1].poll(timeout_s):
            raise TimeoutError
        return self._child[1].recv()

    def _kill(self) -> None:
        if self._child:
            child, pipe = self._child
            if self.problem is None:
                self._warm.dec()
            self._child, self.problem = None, self.problem or "loading its models"
            child.kill()
            child.join()
            child.close()
            pipe.close()

    def _free(self, job_id: int, lease: UUID, cause: str) -> None:
        """End the dead child's lease now, rather than wait for it to run out."""
        self._site.metrics.attempts.labels(self.queue, "crashed").inc()
        with self._site.database.write() as session:
            if job := jobs.still_held(session, job_id, lease):
                jobs.put_back(job, self._site.now(), cause)
        log.error("worker_died", study=job and job.study_id, job=job_id, reason=cause)
        self._site.bell.ring(Topic.JOBS)

    def _announce(self, outcome: Outcome) -> None:
        self._site.bell.ring(Topic.RESULTS)
        self._site.bell.ring(Topic.DELIVERIES)
        metrics = self._site.metrics
        name = "error" if outcome.state is JobState.WAITING else outcome.state
        metrics.attempts.labels(self.queue, name).inc()
        if outcome.findings:  # Nobody waits for the other jobs.
            metrics.stage_seconds.labels("wait", self.queue).observe(outcome.waited_s)
            metrics.stage_seconds.labels("analyse", self.queue).observe(outcome.took_s)
        for found in outcome.findings:
            metrics.results.labels(found.pipeline or "", found.status, found.label or "").inc()


def _work(settings: Settings, queue: Queue, log_level: int, pipe: Connection) -> None:
    """The child: it answers None once warm, then an outcome for each job id it is sent."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # The parent ends it, between jobs.
        signal.signal(stop, signal.SIG_IGN)
    if queue is Queue.MR:  # Nobody waits at a scanner for it, as a patient does for a radiograph.
        os.nice(_MR_NICENESS)  # On Linux it binds only this thread and those that it starts later.
    configure_logs(log_level)
    try:
        from condyle_workers.job import run_job
        from condyle_workers.warm import WarmModels

        site = Site.open(settings, migrate=False)
        models = WarmModels(settings, queue)
    except CondyleError as error:
        pipe.send(str(error))
        return
    configure_mappers()  # Or the first job would.
    gc.freeze()  # Or a collection over every imported module would now and then hold up a job.
    # The parent has gone, or a promoted model does not load: the next child will say why.
    with suppress(EOFError, ConnectionError, CondyleError):
        pipe.send(None)
        while True:
            (job_id, lease), outcome = pipe.recv(), None
            try:
                outcome = run_job(site, models.current(), job_id, lease)
            except SQLAlchemyError:
                log.exception("database_failed", job=job_id)
            pipe.send(outcome)
