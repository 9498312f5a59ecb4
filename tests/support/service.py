"""`condyle serve` as a process of its own, as a hospital runs it."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import httpx
import tomli_w

from condyle.cli.showcase import free_port
from condyle.delivery.peer import Peer
from condyle.modality import sender
from condyle.roles import Role
from condyle.settings import Settings
from condyle.site import Site
from condyle.store import tokens
from tests.support.programs import CONDYLE, eventually

_PROBE = httpx.Client(timeout=30, trust_env=False)


class Part:
    """One `condyle` process that answers on `url`. `variables` override its settings."""

    def __init__(self, arguments, url, log, **variables):
        self._arguments, self.url, self._log, self._variables = arguments, url, log, variables
        self.process = None

    def start(self):
        command, environment = [*CONDYLE, *self._arguments], os.environ | self._variables
        with self._log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def get(self, path):
        """The response, or None while nothing listens."""
        assert self.process.poll() is None, self._log.read_text()
        try:
            return _PROBE.get(self.url + path)
        except httpx.TransportError:
            return None

    def ready(self):
        response = self.get("/readyz")
        if not (ready := response and response.is_success):
            time.sleep(0.1)  # Asking more often would slow its start.
        return ready


class Service:
    """Keyword arguments are the settings. `site` looks into its database from outside."""

    def __init__(self, folder, **settings):
        self.port, http_port = free_port(), free_port()
        settings["dicom"] = {"port": self.port, **settings.get("dicom", {})}
        settings["http"] = {"port": http_port, **settings.get("http", {})}
        self.config, self.log = folder / "condyle.toml", folder / "service.log"
        self.config.write_text(tomli_w.dumps({"data_dir": "data", **settings}))
        self.site = Site.open(Settings.load(self.config))
        self.url = self.site.settings.http.url
        self.http = self.client(Role.ADMIN)
        self.parts = [Part(["serve", "--config", self.config], self.url, self.log)]

    def token(self, role, room=None):
        with self.site.database.write() as session:
            return tokens.issue(session, role, "test", room, self.site.now())

    def client(self, role=None, room=None):
        headers = {"Authorization": f"Bearer {self.token(role, room)}"} if role else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def __enter__(self):
        try:
            for part in self.parts:
                part.start()
            for part in self.parts:
                eventually(part.ready)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        for part in self.parts:
            part.process.terminate()
        for part in self.parts:
            part.process.wait(60)

    @property
    def process(self):
        return self.parts[0].process

    def kill(self):
        for part in self.parts:
            part.kill()

    def send(self, *datasets, room="ROOM1"):
        peer = Peer(host="127.0.0.1", port=self.port, ae_title="CONDYLE")
        assert [error for _, error in sender.send(datasets, peer, room) if error] == []

    def results(self, study_uid):
        items = self.http.get("/api/v1/results").raise_for_status().json()["items"]
        return [item for item in items if item["study_instance_uid"] == study_uid]

    def result_of(self, dataset):
        """Wait for the result of one image."""

        def found():
            results = self.results(dataset.StudyInstanceUID)
            return [result for result in results if result["source"] == dataset.SOPInstanceUID]

        (result,) = eventually(found)
        return result

    @contextmanager
    def events(self, client=None, **headers):
        """An iterator over the results on the event stream, which is open when the block begins."""
        with (client or self.http).stream("GET", "/api/v1/events", headers=headers) as response:
            lines = response.raise_for_status().iter_lines()
            next(lines)
            yield _results_in(lines)


class ScaledService(Service):
    """`condyle serve` and `condyle worker`, given `broker_url` and `database_url`.

    A killed worker's job waits for its lease to end, so the lease is short.
    """

    def __init__(self, folder, **settings):
        settings["analysis"] = {"timeout_s": 30, **settings.get("analysis", {})}
        super().__init__(folder, **settings)
        self.worker = self.add_worker()

    def add_worker(self, *arguments):
        port = free_port()
        command, url = ["worker", "--config", self.config, *arguments], f"http://127.0.0.1:{port}"
        self.parts.append(Part(command, url, self.log, CONDYLE_WORKER__PORT=str(port)))
        return self.parts[-1]

    def add_replica(self):
        """Another `condyle serve`. Its `port` takes DICOM."""
        port, http_port = free_port(), free_port()
        ports = {"CONDYLE_DICOM__PORT": str(port), "CONDYLE_HTTP__PORT": str(http_port)}
        url = f"http://127.0.0.1:{http_port}"
        self.parts.append(Part(["serve", "--config", self.config], url, self.log, **ports))
        self.parts[-1].port = port
        return self.parts[-1]


def _results_in(lines, most_heartbeats=20):
    for line in lines:
        if line.startswith("data: {") and "status" in (item := json.loads(line[5:])):
            yield item
        most_heartbeats -= "alive" in line
        assert most_heartbeats, "no event came"
