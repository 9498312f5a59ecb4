"""Every command and both uploads, each on an input and on ten times as much.

Run it from the repository's root: python -m benchmarks.commands
"""

import os
import resource
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.race.studies import write
from condyle.modality.exposure import Examination, new_uid
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study
from tests.operations.traffic import is_idle
from tests.support.orthanc import Orthanc
from tests.support.programs import condyle, eventually
from tests.support.service import Service

FILMS, FILM_ROWS = 20, 2000


class Stopwatch:
    """Keeps each row's seconds, and how many cores a command kept busy."""

    def __init__(self):
        self._rows = defaultdict(list)

    def time(self, row, action):
        cpu_s, start = _children_cpu_s(), time.perf_counter()
        action()
        took_s = time.perf_counter() - start
        self._rows[row].append((took_s, (_children_cpu_s() - cpu_s) / took_s))
        print(f"{row}: {took_s:.2f} s", file=sys.stderr)

    def run(self, row, *arguments):
        def command():
            done = condyle(*arguments)
            assert done.returncode == 0, done.stdout + done.stderr

        self.time(row, command)

    def table(self):
        yield "| | Once | Ten times the input | Cores busy then |\n|---|---:|---:|---:|"
        for row, ((small_s, _), (large_s, cores)) in self._rows.items():
            busy = f"{cores:.1f}" if cores else ""
            yield f"| {row} | {small_s:.2f} s | {large_s:.2f} s | {busy} |"


def _children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def write_films(folder, count):
    """Knees and implants by turns, with a table of the knees beside them."""
    folder.mkdir()
    kinds = ["knee", "implant"] * (count // 2)
    files = [write(kind, folder, rows=FILM_ROWS).files[0] for kind in kinds]
    rows = [f"{file.name},reject,{file.stem}" for file in files[::2]]
    (folder / "labels.csv").write_text("\n".join(["file,label,group", *rows]))
    return files


def write_series(folder, times):
    """One knee, cut into more and thinner slices."""
    folder.mkdir()
    plan = replace(SAGITTAL_PD, slices=24 * times, step_mm=SAGITTAL_PD.step_mm / times)
    examination, series_uid = Examination(), new_uid()
    for image in draw_study(np.random.default_rng(3), grade="partial", plans=[plan]):
        examination.stamp(image).SeriesInstanceUID = series_uid
        image.save_as(folder / f"{image.InstanceNumber}.dcm", enforce_file_format=True)


def linked(files, folder, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.dcm").hardlink_to(files[number % len(files)])
    return folder


def without_a_service(watch, folder, films, times):
    (studies := folder / "studies").mkdir()
    for _ in range(3 * times):
        write("acl", studies)
    write_series(folder / "series", times)
    table = films[0].with_name("labels.csv")
    watch.run("`analyze`, 1 film", "analyze", linked(films, folder / "one", times))
    watch.run("`analyze`, 100 films", "analyze", linked(films, folder / "many", 100 * times))
    watch.run("`analyze`, a series of 24 slices", "analyze", folder / "series")
    watch.run("`analyze`, 3 MR studies", "analyze", studies)
    watch.run(f"`evaluate`, {FILMS // 2} knees", "evaluate", "knee", "--data", table)
    report = ("--report", folder / "report.html", "--simulated")
    watch.run(f"`validate`, {FILMS // 2} knees", "validate", "knee", "--data", table, *report)


def with_a_service(watch, folder, films, service):
    def upload(path, files):
        parts = [("files", (file.name, file.read_bytes())) for file in files]
        service.http.post(path, files=parts).raise_for_status()

    def stow():
        parts = (b"--X\r\nContent-Type: application/dicom\r\n\r\n", b"\r\n")
        body = [piece for film in films for piece in (parts[0], film.read_bytes(), parts[1])]
        kind = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=X'}
        studies = "/api/v1/dicomweb/studies"
        service.http.post(studies, content=[*body, b"--X--"], headers=kind).raise_for_status()

    watch.time("`serve`, until it is ready", service.__enter__)
    try:
        watch.run(f"`send`, {FILMS} films", "send", films[0].parent)
        eventually(lambda: is_idle(service.site), 300)
        watch.time(f"STOW-RS, the same {FILMS} again", stow)
        eventually(lambda: is_idle(service.site), 300)
        watch.time("A trial upload, 1 film", lambda: upload("/api/v1/trials", films[::FILMS]))
        results = service.http.get("/api/v1/results", params={"limit": 1000}).json()["items"]
        for result in (one for one in results if one["pipeline"] == "implant"):
            review = f"/api/v1/results/{result['id']}/review"
            service.http.post(review, json={"label": "Depuy"}).raise_for_status()
        watch.run("`doctor`", "doctor")
    finally:
        service.__exit__()
    return results[0]["patient_id"]


def on_what_is_stored(watch, folder, patient_id):
    watch.run("`--help`", "--help")
    watch.run("`models list`", "models", "list")
    watch.run("`token create`", "token", "create", "--role", "admin")
    watch.run("`user add`", "user", "add", "reader", "--role", "radiologist")
    export = ("dataset", "export", "implant", "--out", folder / "set")
    watch.run(f"`dataset export`, {FILMS // 2} cases", *export)
    watch.run(f"`backup`, {FILMS} studies", "backup", folder / "backup")
    watch.run(f"`erase`, one patient of {FILMS}", "erase", patient_id, "--yes")
    shutil.rmtree(folder / "data")
    watch.run(f"`restore`, {FILMS} studies", "restore", folder / "backup")


def from_a_pacs(watch, folder, films):
    with Orthanc(folder / "pacs", DicomAlwaysAllowFind=True, DicomAlwaysAllowGet=True) as pacs:
        for film in films:
            pacs.http.post("/instances", content=film.read_bytes()).raise_for_status()
        week_ago = f"{datetime.now().astimezone() - timedelta(days=7):%F}"
        where = ("--from", f"ORTHANC@127.0.0.1:{pacs.port}", "--out", folder / "fetched")
        watch.run(f"`fetch`, {FILMS} studies", "fetch", "--since", week_ago, *where)


def main():
    watch = Stopwatch()
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch, Orthanc(Path(scratch, "archive")) as pacs:
            folder = Path(scratch)
            films = write_films(folder / "films", FILMS * times)
            service = Service(folder, destinations=[pacs.destination])
            os.environ["CONDYLE_CONFIG"] = str(service.config)
            without_a_service(watch, folder, films, times)
            on_what_is_stored(watch, folder, with_a_service(watch, folder, films, service))
            from_a_pacs(watch, folder, films)
    print(*watch.table(), sep="\n")


if __name__ == "__main__":
    main()
