"""`condyle serve` as a process of its own, as a hospital runs it."""

import json
import subprocess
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

    def token(self, role, room=None):
        with self.site.database.write() as session:
            return tokens.issue(session, role, "test", room, self.site.now())

    def client(self, role=None, room=None):
        headers = {"Authorization": f"Bearer {self.token(role, room)}"} if role else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def __enter__(self):
        with self.log.open("a") as log:
            command = [*CONDYLE, "serve", "--config", self.config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            eventually(self._ready)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False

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


def _results_in(lines, most_heartbeats=20):
    for line in lines:
        if line.startswith("data: {") and "status" in (item := json.loads(line[5:])):
            yield item
        most_heartbeats -= "alive" in line
        assert most_heartbeats, "no event came"
