"""The whole service, put together."""

import fcntl
import gc
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from fastapi import FastAPI

from condyle.api import health
from condyle.api.app import create_app
from condyle.api.server import http_server
from condyle.delivery.courier import courier
from condyle.delivery.destination import Archive
from condyle.gauges import Gauges
from condyle.logs import log
from condyle.receive.listener import Listener
from condyle.reports.report import warm_up
from condyle.retention import retention
from condyle.site import Site
from condyle.store import jobs
from condyle.store.audit import AuditEntry
from condyle.store.tables import Queue
from condyle_models.errors import CondyleError
from condyle_workers.local import dispatching
from condyle_workers.pool import problems, worker_pool


@contextmanager
def running(site: Site) -> Iterator[None]:
    """Start every part. They stop in the reverse order, so that work in hand is finished."""
    settings = site.settings
    with ExitStack() as parts:
        if not settings.broker_url:
            parts.enter_context(_sole_service(site))
        site.metrics.registry.register(Gauges(site))
        parts.enter_context(site.bell)
        parts.enter_context(retention(site))
        if settings.test_mode:
            with site.database.write() as session:
                session.add(AuditEntry(at=site.now(), actor="service", action="start in test mode"))
        for destination in settings.destinations:
            parts.enter_context(courier(site, destination))
        if settings.broker_url:
            from condyle_workers.publisher import publisher  # Only this form loads Celery.

            workers = []
            for queue in Queue:
                parts.enter_context(publisher(site, queue))
        else:
            workers = parts.enter_context(worker_pool(site))
            parts.enter_context(dispatching(site, workers))
        parts.enter_context(Listener(site))
        if any(isinstance(destination, Archive) for destination in settings.destinations):
            warm_up()  # While the workers load their models.
        app = create_app(site, partial(problems, workers))
        parts.enter_context(http_server(app, settings.http))
        # Or each read of a radiograph would wait 5 ms behind a thread that is building a report.
        sys.setswitchinterval(0.0005)
        gc.freeze()  # Spares an alert the collections over all that was imported.
        dicom = f"{settings.dicom.ae_title}@{settings.dicom.host}:{settings.dicom.port}"
        log.info("started", dicom=dicom, http=settings.http.url, test_mode=settings.test_mode)
        yield
        log.info("stopping")


@contextmanager
def working(site: Site, queues: Sequence[Queue]) -> Iterator[None]:
    """A worker of the scaled form. Its only port is for monitoring."""
    from condyle_workers.consumer import consuming

    with site.bell, worker_pool(site, queues) as workers:
        app = FastAPI(openapi_url=None)
        app.include_router(health.router)
        app.state.site = site
        app.state.problems = lambda: (
            problems(workers) + ([] if site.bell.connected else ["the broker does not answer"])
        )
        with http_server(app, site.settings.worker), consuming(site, workers):
            log.info("started", queues=queues, http=site.settings.worker.url)
            yield
            log.info("stopping")


def stop_signal() -> threading.Event:
    """An event that Ctrl-C or SIGTERM sets."""
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    return stopped


@contextmanager
def _sole_service(site: Site) -> Iterator[None]:
    """Being alone on the data folder, take over at once whatever a crash left leased."""
    with (site.settings.data_dir / "service.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise CondyleError(f"another service is using {site.settings.data_dir}") from error
        with site.database.write() as session:
            jobs.end_all_leases(session, site.now())
        yield
