"""The whole service, put together."""

import fcntl
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from condyle.api.app import create_app
from condyle.api.server import http_server
from condyle.delivery.courier import courier
from condyle.logs import log
from condyle.receive.listener import Listener
from condyle.site import Site
from condyle.store import jobs, outbox
from condyle.store.audit import AuditEntry
from condyle_models.errors import CondyleError
from condyle_workers.local import local_workers


@contextmanager
def running(site: Site) -> Iterator[None]:
    """Start every part. They stop in the reverse order, so that work in hand is finished."""
    settings = site.settings
    with ExitStack() as parts:
        parts.enter_context(_sole_service(site))
        if settings.test_mode:
            with site.database.write() as session:
                session.add(AuditEntry(at=site.now(), actor="service", action="start in test mode"))
        for destination in settings.destinations:
            parts.enter_context(courier(site, destination))
        problems = parts.enter_context(local_workers(site))
        parts.enter_context(Listener(site))
        parts.enter_context(http_server(create_app(site, problems), settings.http))
        dicom = f"{settings.dicom.ae_title}@{settings.dicom.host}:{settings.dicom.port}"
        log.info("started", dicom=dicom, http=settings.http.url, test_mode=settings.test_mode)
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
            outbox.end_all_leases(session, site.now())
        yield
