"""A real PACS on loopback."""

import io
import json
import subprocess

import httpx
import pydicom

from condyle.cli.showcase import free_port
from tests.support.programs import eventually, program


class Orthanc:
    def __init__(self, folder, **configuration):
        self.port, self.http_port = free_port(), free_port()
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.http_port}", trust_env=False)
        self._folder = folder
        settings = {
            "DicomAet": "ORTHANC",
            "DicomPort": self.port,
            "HttpPort": self.http_port,
            "StorageDirectory": str(folder / "storage"),
            "IndexDirectory": str(folder / "storage"),
            "RemoteAccessAllowed": False,
        }
        folder.mkdir(exist_ok=True)
        (folder / "orthanc.json").write_text(json.dumps(settings | configuration))

    @property
    def destination(self):
        address = {"host": "127.0.0.1", "port": self.port, "ae_title": "ORTHANC"}
        return {"name": "pacs", "kind": "dicom", **address}

    @property
    def pid(self):
        return self._process.pid

    def __enter__(self):
        command = [program("Orthanc", "orthanc"), self._folder / "orthanc.json"]
        with (self._folder / "orthanc.log").open("a") as log:
            self._process = subprocess.Popen(command, stderr=log, env={"TCP_NODELAY": "1"})
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "orthanc.log").read_text()
        try:
            return self.http.get("/system").is_success
        except httpx.TransportError:
            return False

    def objects(self, study_uid):
        query = {"Level": "Instance", "Query": {"StudyInstanceUID": study_uid}}
        ids = self.http.post("/tools/find", json=query).json()
        files = (self.http.get(f"/instances/{one}/file").content for one in ids)
        return [pydicom.dcmread(io.BytesIO(file)) for file in files]
