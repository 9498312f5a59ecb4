"""The two systems, started as a hospital would run them, and the PACS that both report to."""

import json
import multiprocessing
import socket
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil

from condyle.cli.showcase import free_port
from condyle.modality.pacs import SmallPacs
from condyle.receive.listener import Listener
from tests.support.orthanc import Orthanc
from tests.support.servers import Postgres, Redis
from tests.support.service import ScaledService, Service
from tests.support.sites import open_site

PLUGIN = "/usr/share/orthanc/plugins/libOrthancPython.so"


class Arrivals:
    """When something first came for each study."""

    def __init__(self):
        self._times, self._changed = {}, threading.Condition()

    def note(self, study_uid):
        with self._changed:
            self._times.setdefault(study_uid, time.perf_counter())
            self._changed.notify_all()

    def wait(self, study_uid):
        with self._changed:
            if not self._changed.wait_for(lambda: study_uid in self._times, 300):
                raise TimeoutError(f"nothing came for {study_uid}")
            return self._times[study_uid]


class TimingPacs(SmallPacs):
    def __init__(self):
        super().__init__()
        self.reports = Arrivals()

    @property
    def destination(self):
        address = {"host": "127.0.0.1", "port": self.port, "ae_title": "PACS"}
        return {"name": "pacs", "kind": "dicom", **address}

    def store(self, event):
        if event.dataset.Modality == "SR":
            self.reports.note(event.dataset.StudyInstanceUID)
        return 0


@dataclass(frozen=True)
class Contender:
    port: int
    pids: list[int]
    alerts: Arrivals
    http: httpx.Client

    def memory_mb(self):
        """Proportional set size, so that libraries shared by several processes count once."""
        family = [p for one in map(psutil.Process, self.pids) for p in (one, *one.children(True))]
        return sum(process.memory_full_info().pss for process in family) / 1e6


@contextmanager
def _installed(folder, scaled, **settings):
    if not scaled:
        yield Service(folder, **settings)
        return
    with Postgres() as postgres, Redis() as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        yield ScaledService(folder, **urls, **settings)


@contextmanager
def condyle(folder, pacs, scaled):
    folder.mkdir()
    alerts = Arrivals()
    # Test mode makes the ACL grader live, so that its reports are built and sent too.
    with (
        _installed(folder, scaled, test_mode=True, destinations=[pacs.destination]) as service,
        service,
        service.http.stream("GET", "/api/v1/events") as stream,
    ):

        def follow():
            with suppress(httpx.HTTPError):
                for line in stream.iter_lines():
                    result = json.loads(line[5:]) if line.startswith("data: {") else {}
                    if result.get("pipeline"):
                        alerts.note(result["study_instance_uid"])

        threading.Thread(target=follow, daemon=True).start()
        pids = [part.process.pid for part in service.parts]
        yield Contender(service.port, pids, alerts, service.http)


@contextmanager
def rival(folder, pacs):
    folder.mkdir()
    alerts = Arrivals()
    # The plug-in runs the system's Python, which must be of the same version as this one.
    ours = [path for path in sys.path if path.endswith("-packages") or "/lib/python" not in path]
    with socket.create_server(("127.0.0.1", 0)) as server:
        (script := folder / "plugin.py").write_text(
            f"import sys\nsys.path[:0] = {ours}\n"
            "import orthanc\nfrom benchmarks.race.plugin import Rival\n"
            f"rival = Rival({pacs.destination}, {server.getsockname()[1]})\n"
            "orthanc.RegisterOnStoredInstanceCallback(rival.on_stored)\n"
        )
        with plain_orthanc(folder, Plugins=[PLUGIN], PythonScript=str(script)) as orthanc:

            def follow():
                for line in server.accept()[0].makefile():
                    alerts.note(line.strip())

            threading.Thread(target=follow, daemon=True).start()
            yield Contender(orthanc.port, [orthanc.pid], alerts, orthanc.http)


@contextmanager
def bare_listener(folder):
    """Its port. It has a process of its own, as Orthanc has."""
    context, port = multiprocessing.get_context("spawn"), free_port()
    ready = context.Event()
    (process := context.Process(target=_listen, args=(folder, port, ready), daemon=True)).start()
    ready.wait(60)
    yield port
    process.kill()


def _listen(folder, port, ready):
    with Listener(open_site(folder, dicom={"port": port})):
        ready.set()
        threading.Event().wait()


def plain_orthanc(folder, **more):
    """Syncing to disk, as Condyle does, and with the largest PDU that it allows."""
    return Orthanc(folder, SyncStorageArea=True, MaximumPduLength=131072, **more)
