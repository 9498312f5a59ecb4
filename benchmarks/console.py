"""How the console keeps up: with a long history, and with many room screens open.

Run it from the repository's root: python -m benchmarks.console [history] [postgresql] [screens]
"""

import random
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median

import httpx
from sqlalchemy import insert

from condyle.api.app import create_app
from condyle.api.links import sign_in_link
from condyle.api.server import http_server
from condyle.cli.showcase import free_port
from condyle.modality.exposure import Examination
from condyle.modality.simulated import simulated_knee
from condyle.roles import Role
from condyle.site import Site
from condyle.store import tables
from condyle.store.audit import AuditEntry
from condyle.store.feedback import Feedback
from condyle.store.tallies import Tally, week_of
from condyle_models.wording import describe
from tests.support.servers import Postgres
from tests.support.service import Service
from tests.support.sites import finding, open_site, pacs_at

SIZES = (1_000, 100_000)
A_DAY = 250
ROUNDS = 15
SCREENS = 50
LABELS = {
    "knee": ("accept", "accept", "accept", "reject"),
    "acl": ("normal", "normal", "partial", "complete"),
    "implant": ("Depuy", "Zimmer", "Cofield", "Tornier"),
}
PATHS = """
    /room /worklist /worklist?show=all /worklist?show=reviewed&pipeline=acl&urgency=urgent
    /worklist?show=all&before=0-900 /worklist?show=all&q=P500 /worklist?show=all&q=findme
    /worklist?show=all&q=s&limit=10 /cases/500 /quality /quality?room=ROOM1
    /admin /admin/studies /admin/studies?q=findme /admin/studies?show=held /admin/studies?show=aside
    /admin/studies/500 /admin/jobs /admin/deliveries /admin/models /admin/users /admin/tokens
    /admin/audit /admin/audit?actor=reader3
    /api/v1/results /api/v1/results?before=500 /api/v1/results?pipeline=acl
    /api/v1/results?room=ROOM1&kind=radiograph&origin=live&hours=12&limit=6
    /api/v1/results?room=QUIET&hours=12 /api/v1/worklist /api/v1/studies /api/v1/rooms
    /api/v1/jobs /api/v1/deliveries /api/v1/audit /api/v1/quality.csv
""".split()  # noqa: SIM905


def fill(site: Site, count: int) -> None:
    """One result a study, at a steady rate up to now. Nine in ten have been reviewed."""
    rng, now = random.Random(0), site.now()
    findings = {(p, label): finding(p, label) for p, labels in LABELS.items() for label in labels}
    rows: dict[type, list[dict[str, object]]] = {}
    tallies: Counter[tuple[object, ...]] = Counter()

    def add(table: type, **values: object) -> None:
        rows.setdefault(table, []).append(values)

    for n in range(1, count + 1):
        at, room = now - timedelta(days=(count - n) / A_DAY), f"ROOM{rng.randrange(8)}"
        pipeline = list(LABELS)[n % 3]
        found = findings[pipeline, rng.choice(LABELS[pipeline])]
        name = "".join(rng.choices("abcdeghiklmnoprstuw", k=7)) if n != 500 else "findme"
        queue, failed = "mr" if pipeline == "acl" else "radiograph", n > count - 20
        reviewed = pipeline != "knee" and rng.random() < 0.9
        unstated = dict.fromkeys(("scanner", "exposure", "derived_from_uid", "sop_class_uid"), "")
        patient = {"patient_id": f"P{n}", "patient_issuer": "", "patient_name": name}
        add(tables.Study, uid=str(n), accession=f"A{n}", description="", received_at=at, **patient)
        source = {"study_id": n, "sender": room, "origin": "live"}
        image = {"series_uid": str(n), "sop_uid": str(n), "size_bytes": 1, "for_processing": False}
        add(tables.Instance, queue=queue, received_at=at, **source, **image, **unstated)
        job = {"study_id": n, "instance_id": n, "kind": "film", "queue": queue, "background": False}
        add(tables.Job, state="failed" if failed else "done", created_at=at, due_at=at, **job)
        verdict = {"pipeline": pipeline, "status": "ok", "label": found.label, "finding": found}
        order = {"urgency": describe(found).urgency, "reviewed": reviewed, "created_at": at}
        add(tables.Result, instance_id=n, test=False, **source, **verdict, **order)
        add(tables.Picture, result_id=n, number=0, jpeg=b"")
        state = "failed" if failed else "delivered"
        add(tables.Delivery, result_id=n, destination="pacs", part="sr", state=state, due_at=at)
        said = {"at": at, "actor": f"reader{n % 5}"}
        add(AuditEntry, action="view result", subject=str(n), **said)
        if reviewed:
            add(
                Feedback, result_id=n, role="radiologist", reply="agreed", label=found.label, **said
            )
        if pipeline == "knee":
            flagged = found.label == "reject"
            reason, outcome = rng.choice(("rotation", "tilt")), rng.choice(("repeated", "dose", ""))
            tallies[
                week_of(at), room, False, True, flagged, reason * flagged, outcome * flagged
            ] += 1
    for key, exposures in tallies.items():
        add(Tally, **dict(zip(Tally.__table__.columns.keys(), (*key, exposures), strict=True)))
    with site.database.write() as session:
        for table, values in rows.items():
            session.execute(insert(table), values)


@contextmanager
def signed_in(folder: Path, count: int, postgres: Postgres | None) -> Iterator[httpx.Client]:
    settings = {"http": {"port": free_port()}, "destinations": [pacs_at(free_port())]}
    site = open_site(folder, database_url=postgres and postgres.new_database(), **settings)
    fill(site, count)
    if postgres:  # As autovacuum would have, long before.
        with site.database.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
    link, http = sign_in_link(site, "benchmark", Role.ADMIN), site.settings.http
    client = httpx.Client(base_url=http.url, trust_env=False, timeout=60)
    with http_server(create_app(site), http), client:
        client.post(link, json={}).raise_for_status()
        yield client


def history(folder: Path, postgres: Postgres | None = None) -> None:
    """The two sizes take turns, so that the machine's other work weighs on both alike."""
    with ExitStack() as sites:
        clients = [sites.enter_context(signed_in(folder / str(n), n, postgres)) for n in SIZES]
        print(f"Median ms at {SIZES[0]:,} and {SIZES[1]:,} results, and their ratio")
        for path in PATHS:
            rounds = [
                [client.get(path).raise_for_status().elapsed.total_seconds() for client in clients]
                for _ in range(ROUNDS + 1)
            ]
            small_s, large_s = map(median, zip(*rounds[1:], strict=True))
            print(f"{small_s * 1000:6.1f} {large_s * 1000:6.1f} {large_s / small_s:5.2f}  {path}")


def postgresql(folder: Path) -> None:
    with Postgres() as postgres:
        history(folder, postgres)


def read_until(screen: socket.socket, mark: bytes) -> None:
    heard = b""
    while mark not in heard:
        piece = screen.recv(1 << 16)
        assert piece, "the stream has ended"
        heard += piece


def alert_s(service: Service, token: str, count: int) -> float:
    """From the start of a C-STORE until the last screen, of many on one room, has its result."""
    knee = simulated_knee(Examination(), posterior_offset_mm=15)
    request = f"GET /api/v1/events?screen=true HTTP/1.1\r\nAuthorization: Bearer {token}\r\n"
    address = ("127.0.0.1", service.site.settings.http.port)
    with ExitStack() as opened:
        screens = [
            opened.enter_context(socket.create_connection(address, 60)) for _ in range(count)
        ]
        for screen in screens:
            screen.sendall(f"{request}Host: localhost\r\n\r\n".encode())
            read_until(screen, b"event: pulse")
        started = time.perf_counter()
        service.send(knee)
        for screen in screens:
            read_until(screen, b"event: result")
        return time.perf_counter() - started


def screens(folder: Path) -> None:
    with Service(folder, test_mode=True) as service:
        token = service.token(Role.RADIOGRAPHER, "ROOM1")
        rounds = [[alert_s(service, token, n) for n in (1, SCREENS)] for _ in range(ROUNDS + 1)]
    for count, times_s in zip((1, SCREENS), zip(*rounds[1:], strict=True), strict=True):
        print(
            f"{count:2} open: median {median(times_s) * 1e3:.0f} ms, best {min(times_s) * 1e3:.0f}"
        )


if __name__ == "__main__":
    for part in (history, postgresql, screens):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
