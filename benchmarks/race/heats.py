"""What is timed. Each heat gives its rows: a name, a unit, Condyle's figure and the rival's."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydicom import uid

from benchmarks.race.contenders import bare_listener, plain_orthanc
from benchmarks.race.modality import send
from benchmarks.race.studies import discard, touch_memory, write

MIX = ("knee", "knee", "implant", "knee", "acl", "knee", "implant", "knee")
_REST_S = 0.25


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    ours: float
    theirs: float

    def __str__(self):
        ratio = self.ours / self.theirs if self.unit == "a minute" else self.theirs / self.ours
        ours, theirs = (
            f"{v:,.{1 if v < 20 else 0}f} {self.unit}" for v in (self.ours, self.theirs)
        )
        return f"| {self.name} | {ours} | {theirs} | {ratio:.1f}× |"


def one_study(contender, pacs, kind, folder, **form):
    """Milliseconds from the start to the alert and to the SR, and from the end to the alert."""
    study = write(kind, folder, **form)
    touch_memory(folder)
    time.sleep(_REST_S)
    start, end = send(contender.port, study.files, form.get("syntax"))
    alert, report = contender.alerts.wait(study.uid), pacs.reports.wait(study.uid)
    discard(study)
    return 1000 * np.array([alert - start, report - start, alert - end])


def in_turns(contenders, pacs, folder, kind, count, **form):
    """The times of `one_study` as (measure, contender, round), after a round of warm-up."""
    turns = [
        [one_study(c, pacs, kind, folder, **form) for c in contenders] for _ in range(count + 1)
    ]
    return np.array(turns[1:]).T


def latency(contenders, pacs, folder, rounds):
    timed = partial(in_turns, contenders, pacs, folder)
    alert, report, _ = timed("knee", 2 * rounds)
    yield Row("Knee: C-STORE start to alert, median", "ms", *np.median(alert, 1))
    yield Row("Knee: the same, 95th percentile", "ms", *np.percentile(alert, 95, 1))
    yield Row("Knee: C-STORE start to SR in the PACS", "ms", *np.median(report, 1))
    alert, report, _ = timed("implant", rounds)
    yield Row("Implant: C-STORE start to result", "ms", *np.median(alert, 1))
    yield Row("Implant: C-STORE start to SR in the PACS", "ms", *np.median(report, 1))
    yield Row("ACL: last slice to result", "ms", *np.median(timed("acl", rounds // 3)[2], 1))


def compressed(contenders, pacs, folder, rounds):
    for name, syntax in (("JPEG-LS", uid.JPEGLSLossless), ("JPEG 2000", uid.JPEG2000Lossless)):
        alert = in_turns(contenders, pacs, folder, "knee", rounds // 3, syntax=syntax)[0]
        yield Row(f"Knee in lossless {name}: start to alert", "ms", *np.median(alert, 1))


def throughput(contenders, pacs, folder, rounds):
    def a_minute(contender):
        studies = [write(kind, folder) for kind in MIX * max(1, rounds // 5)]
        touch_memory(folder, 32 * len(studies))
        start = time.perf_counter()
        with ThreadPoolExecutor(2) as rooms:
            list(rooms.map(lambda study: send(contender.port, study.files), studies))
        end = max(pacs.reports.wait(study.uid) for study in studies)
        discard(*studies)
        return 60 * len(studies) / (end - start)

    yield Row("Mixed studies, to the last SR", "a minute", *map(a_minute, contenders))


def flood(contenders, pacs, folder, rounds):
    """MR studies come back to back, but at most two ahead of their results."""

    def alert_ms(contender):
        stopped, studies = threading.Event(), [write("acl", folder) for _ in range(6 * rounds)]

        def pour():
            for count, study in enumerate(studies):
                send(contender.port, study.files)
                contender.alerts.wait(studies[max(0, count - 2)].uid)
                if stopped.is_set():
                    return pacs.reports.wait(study.uid)
            raise RuntimeError("the flood ran dry before the knees were timed")

        knees, times = [write("knee", folder) for _ in range(rounds)], []
        with ThreadPoolExecutor(1) as scanner:
            pouring = scanner.submit(pour)
            for knee in knees:
                time.sleep(_REST_S)
                touch_memory(folder)
                start, _ = send(contender.port, knee.files)
                times.append(1000 * (contender.alerts.wait(knee.uid) - start))
            stopped.set()
            pouring.result()
        discard(*studies, *knees)
        return np.percentile(times, 95)

    idle = np.percentile(in_turns(contenders, pacs, folder, "knee", rounds)[0], 95, 1)
    flooded = np.array([*map(alert_ms, contenders)])
    yield Row("Knee alert in an MR flood, 95th percentile", "ms", *flooded)
    yield Row("The same, against no flood", "times", *flooded / idle)


def memory(contenders, pacs, folder, rounds):
    yield Row("Memory with all models warm", "MB", *(c.memory_mb() for c in contenders))


def receiving(contenders, pacs, folder, rounds):
    """Condyle's listener with no worker behind it, against Orthanc with no plug-in."""
    with bare_listener(folder / "listener") as port, plain_orthanc(folder / "plain") as orthanc:

        def ms_an_image(port, kind):
            studies = [write(kind, folder) for _ in range(4)]
            files = [file for study in studies for file in study.files]
            touch_memory(folder, 200)
            start, end = send(port, files)
            discard(*studies)
            return 1000 * (end - start) / len(files)

        for kind, name in (("knee", "a radiograph"), ("acl", "an MR slice")):
            turns = [[ms_an_image(to, kind) for to in (port, orthanc.port)] for _ in range(rounds)]
            yield Row(f"Durable receiving of {name}", "ms", *np.median(turns, 0))


HEATS = {h.__name__: h for h in (latency, compressed, throughput, flood, memory, receiving)}
