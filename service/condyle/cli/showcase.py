"""The demo: the real service on loopback, between a stand-in modality and a stand-in PACS."""

import logging
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import hl7
from pydicom import Dataset
from sqlalchemy import select

from condyle.api.links import sign_in_link
from condyle.cli.service import running, stop_signal
from condyle.cli.terminal import console, show_finding
from condyle.delivery.peer import Peer
from condyle.logs import configure_logs
from condyle.modality import loading, sender
from condyle.modality.pacs import SmallPacs
from condyle.modality.ris import SmallRis
from condyle.modality.simulated import simulated_studies
from condyle.roles import Role
from condyle.settings import Settings
from condyle.site import Site
from condyle.store import jobs, tokens
from condyle.store.tables import Delivery, DeliveryState, Job, Result, Study, StudyState
from condyle_models.errors import CondyleError, UnreadableImageError
from condyle_models.imaging.discovery import find_images

_PATIENCE_S = 300


def run_showcase(paths: Sequence[Path], *, stay: bool) -> None:
    configure_logs(logging.ERROR)
    objects = _readable(find_images(paths)) if paths else simulated_studies()
    with ExitStack() as parts:
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="condyle-demo-")))
        pacs = parts.enter_context(SmallPacs())
        ris = parts.enter_context(SmallRis())
        site = Site.open(_settings(folder, pacs, ris))
        link = sign_in_link(site, "demo", Role.ADMIN)
        parts.enter_context(running(site))
        dicom = site.settings.dicom
        address = f"{dicom.ae_title}@{dicom.host}:{dicom.port}"
        console.print(f"Condyle is listening as {address}, in test mode.")
        console.print("Sending your images." if paths else "Sending SIMULATED studies.")
        peer = Peer(host=dicom.host, port=dicom.port, ae_title=dicom.ae_title)
        for _, problem in sender.send(objects, peer, "DEMO_ROOM"):
            if problem:
                console.print(f"An image was not taken: {problem}")
        _wait_until_idle(site)
        _show_results(site, pacs, ris)
        with site.database.write() as session:
            token = tokens.issue(session, Role.ADMIN, "demo", None, site.now())
        url = site.settings.http.url
        console.print(f"\nConsole: {link}")
        console.print(f"API: curl -H 'Authorization: Bearer {token}' {url}/api/v1/results")
        if stay:
            console.print(f"Send more: condyle send FILE --to {address}\nPress Ctrl-C to stop.")
            stop_signal().wait()
        else:
            console.print("Stopping. Run with --stay to keep the service up.")


def _settings(folder: Path, pacs: SmallPacs, ris: SmallRis) -> Settings:
    """Validated without the environment: a site's CONDYLE_* variables must not reach the demo."""
    loopback = {"host": "127.0.0.1"}
    return Settings.given(
        data_dir=folder,
        test_mode=True,
        dicom={"port": free_port()},
        http={"port": free_port()},
        destinations=[
            {
                "name": "pacs",
                "kind": "dicom",
                "port": pacs.port,
                "ae_title": "DEMO_PACS",
                **loopback,
            },
            {"name": "ris", "kind": "hl7", "port": ris.port, **loopback},
        ],
    )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _readable(files: Sequence[Path]) -> Iterator[Dataset]:
    for path in files:
        try:
            yield loading.load(path)
        except (UnreadableImageError, OSError) as error:
            console.print(f"{path}: {error}")


def _wait_until_idle(site: Site) -> None:
    open_jobs = select(Job.id).join(Job.study).where(Job.state.in_(jobs.UNFINISHED))
    pending = select(Delivery.id).filter_by(state=DeliveryState.PENDING).join(Result).join(Study)
    work = [query.where(Study.state == StudyState.OPEN) for query in (open_jobs, pending)]
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        with site.database.read() as session:
            if not any(session.scalar(query.limit(1)) for query in work):
                return
        time.sleep(0.05)
    raise CondyleError("the demo's studies were not finished in time: try `condyle doctor`")


def _show_results(site: Site, pacs: SmallPacs, ris: SmallRis) -> None:
    with site.database.read() as session:
        for study in session.scalars(select(Study).order_by(Study.id)):
            console.rule(f"{study.patient_name}  {study.description}", align="left")
            for result in session.scalars(select(Result).filter_by(study=study, superseded=False)):
                count = len(result.sources)
                title = "1 image" if count == 1 else f"{count} images"
                show_finding(title, result.finding, test=result.test)
            for report in pacs.received:
                if report.StudyInstanceUID == study.uid:
                    kind = "SR" if report.Modality == "SR" else "key image"
                    console.print(f"The PACS received {kind}: {report.SeriesDescription}")
            for message in map(hl7.parse, ris.received):
                if message["OBR.18"] == study.accession:
                    console.print(f"The RIS received HL7: {message['OBX.5']}")
