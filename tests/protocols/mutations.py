"""Seeded damage to valid objects, sent to a real listener and analysed by the shipped models.

    python -m tests.protocols.mutations --count 2000

Each case has two patients. A sound image of each is received, and then a damaged one of the first,
which may have taken identifiers of the second.
"""

import argparse
import faulthandler
import io
import re
import resource
import socket
import struct
import sys
import tempfile
import time
import traceback
import warnings
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import cv2
import numpy as np
import pydicom
import structlog
from pydicom import Dataset, uid
from pynetdicom import build_context, dsutils
from pynetdicom.pdu import A_ASSOCIATE_RQ, A_RELEASE_RQ
from pynetdicom.pdu_primitives import A_ASSOCIATE
from sqlalchemy import select

from condyle.cli.showcase import free_port
from condyle.modality.exposure import Examination
from condyle.modality.simulated import simulated_mr, simulated_shoulder
from condyle.receive.listener import Listener
from condyle.reports.fhir import transaction
from condyle.reports.oru import oru
from condyle.reports.report import Report
from condyle.shelf import open_shelf
from condyle.store.tables import Instance, JobState, Queue, Result
from condyle_models.analyzer import Analyzer
from condyle_models.imaging.files import read_outline
from condyle_models.imaging.header import text
from condyle_models.imaging.pixels import TRANSFER_SYNTAXES
from condyle_workers.job import run_job
from tests.models.imaging.forms import film, in_syntax, shades
from tests.support.sites import due_jobs, encode, open_site

MOST_SECONDS, MOST_RESIDENT_MB, MOST_ALLOCATED_MB = 20, 1024, 4096
# Stand-ins, replaced by values of the same length so that no object is encoded twice.
BLANKS = {
    "PatientID": "ID" + "#" * 10,
    "PatientName": "NAME" + "#" * 10,
    "StudyInstanceUID": "1.2.1." + "9" * 12,
    "SeriesInstanceUID": "1.2.2." + "9" * 12,
    "SOPInstanceUID": "1.2.3." + "9" * 12,
}
EXTREMES = [
    bytes(4),
    b"\xff" * 4,
    b"\xff\xff\xff\x7f",
    b"\0\x80\0\0",
    b"\1\0\0\0",
    b"-1e9",
    b"\\\\\\\\",
]
VRS = [b"SQ", b"UN", b"OB", b"US", b"DS", b"PN", b"FD", b"UI", b"AT", b"IS"]
ELEMENT = re.compile(rb"[\x08\x10\x18\x20\x28]\0..", re.DOTALL)


def valid_objects():
    """SOP class, transfer syntax and data set: first a small film, then all that get damaged."""
    shoulder = simulated_shoulder(Examination()).pixel_array
    grey = cv2.convertScaleAbs(
        cv2.resize(shoulder, (320, 320), interpolation=cv2.INTER_AREA), None, 1 / 16
    )
    deep = grey.astype(np.uint16) * 16
    sources = [(film(shades()), uid.ExplicitVRLittleEndian)]
    for syntax in TRANSFER_SYNTAXES:
        sources.append(
            (film(grey) if syntax == uid.JPEGBaseline8Bit else film(deep, bits=12), syntax)
        )
    sources.append((film(np.dstack([grey] * 3), "RGB"), uid.ExplicitVRLittleEndian))
    slice_ = simulated_mr(Examination())[20]
    sources += [(slice_, uid.ExplicitVRLittleEndian), (slice_, uid.ImplicitVRLittleEndian)]
    for dataset, syntax in sources:
        dataset.update({**BLANKS, "ImagerPixelSpacing": [0.5, 0.5], "PatientBirthDate": "19700101"})
        file = in_syntax(dataset, syntax)
        data = file[144 + int.from_bytes(file[140:144], "little") :]
        yield (
            dataset.SOPClassUID,
            syntax,
            zlib.decompress(data, -15) if syntax.is_deflated else data,
        )


def identity(seed, patient, image):
    person = 100_000_000_000 + 2 * seed + patient
    uids = {key: f"{BLANKS[key][:6]}{person}" for key in ("StudyInstanceUID", "SeriesInstanceUID")}
    uids["SOPInstanceUID"] = f"1.2.{3 + image}.{person}"
    mark = f"{'AB'[patient] * 4}{seed:06}"
    return {"PatientID": f"ID{mark}", "PatientName": f"NAME{mark}", **uids}


def filled(data, values):
    for keyword, value in values.items():
        data = data.replace(BLANKS[keyword].encode(), value.encode())
    return data


def damaged(rng, data, end):
    """One to three changes, most of them before `end`, where the structure is."""
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = int(rng.integers(1 + (len(data) if rng.random() < 0.15 else min(end, len(data)))))
        element = ELEMENT.search(data, at, end)
        start, length = element.start() if element else at, int(rng.integers(1, 40))
        match rng.choice(7, p=[0.3, 0.15, 0.25, 0.1, 0.07, 0.07, 0.06]):
            case 0:
                data[at : at + 1] = rng.bytes(1)
            case 1:
                data[at : at + 4] = EXTREMES[rng.integers(len(EXTREMES))]
            case 2:
                data[start + 8 : start + 10] = EXTREMES[rng.integers(len(EXTREMES))][:2]
            case 3:
                data[start + 4 : start + 6] = VRS[rng.integers(len(VRS))]
            case 4:
                del data[at : at + length]
            case 5:
                data[at:at] = rng.bytes(length)
            case 6:
                del data[at:]
    return bytes(data)


def conversation(sender, sop_class, syntax, data):
    """All that a sender says to store one object."""
    request, context, command = A_ASSOCIATE(), build_context(sop_class, syntax), Dataset()
    request.application_context_name = "1.2.840.10008.3.1.1.1"
    request.calling_ae_title, request.called_ae_title, context.context_id = sender, "CONDYLE", 1
    request.presentation_context_definition_list = [context]
    request.maximum_length_received, request.implementation_class_uid = 0, "1.2.3"
    command.AffectedSOPClassUID, command.AffectedSOPInstanceUID = sop_class, "1.2.3"
    command.CommandField, command.MessageID, command.CommandDataSetType = 1, 1, 1
    messages = [(3, dsutils.encode(command, True, True)), (2, data)]
    pdus = [
        struct.pack(">BxLLBB", 4, len(m) + 6, len(m) + 2, 1, flags) + m for flags, m in messages
    ]
    return b"".join([A_ASSOCIATE_RQ(request).encode(), *pdus, A_RELEASE_RQ().encode()])


class Trial:
    def __init__(self, folder):
        self.site = open_site(folder, dicom={"port": free_port()}, test_mode=True)
        self.later = replace(self.site, now=lambda: self.site.now() + timedelta(minutes=1))
        self.analyzer = Analyzer(open_shelf(self.site.settings))
        self.analyzer.warm(["radiograph", "mr"])
        self.sound, *self.objects = valid_objects()
        self.seen, self.last_result = Counter(), 0

    def run(self, seed):
        rng = np.random.default_rng(seed)
        for patient in (0, 1):
            data = filled(self.sound[2], identity(seed, patient, 0))
            assert self.stores(conversation("AB"[patient], *self.sound[:2], data)), "a sound image"
        self.seen["stored" if self.stores(self.mutant(rng, seed)) else "not stored"] += 1
        for queue in Queue:
            while due := due_jobs(self.later, queue):
                assert run_job(self.later, self.analyzer, due[0].id).state is JobState.DONE, "a job"
        while result := self.first(select(Result).where(Result.id > self.last_result)):
            self.last_result = result.id
            self.check(result.id, seed)

    def mutant(self, rng, seed):
        sop_class, syntax, data = self.objects[rng.integers(len(self.objects))]
        values, theirs = identity(seed, 0, 1), identity(seed, 1, 0)
        layer = rng.choice(["object", "identity", "wire"], p=[0.7, 0.15, 0.15])
        if layer == "identity":
            # With both the other's study and the other's id and name, nothing could tell.
            keys = ["PatientID", "PatientName"] if rng.integers(2) else list(values)[2:]
            values |= {key: theirs[key] for key in rng.choice(keys, 2)}
        data = filled(data, values)
        structure_ends = re.search(rb"\xe0\x7f\x10\0|\x7f\xe0\0\x10", data).end() + 150
        if layer == "object" or (layer == "identity" and rng.integers(2)):
            data = damaged(rng, data, structure_ends)
        if syntax.is_deflated:
            data = zlib.compress(data, 1, -15)
            data = damaged(rng, data, len(data)) if rng.random() < 0.2 else data
        spoken = conversation("MUTANT", sop_class, syntax, data)
        return damaged(rng, spoken, len(spoken) - len(data)) if layer == "wire" else spoken

    def stores(self, spoken):
        newest = select(Instance.id).order_by(Instance.id.desc())
        before = self.first(newest)
        address = ("127.0.0.1", self.site.settings.dicom.port)
        # The listener hangs up on what it cannot follow.
        with socket.create_connection(address) as connection, suppress(OSError):
            connection.sendall(spoken)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(1 << 16):
                pass
        return self.first(newest) != before

    def check(self, result_id, seed):
        """A result, and each report of it, names the patient whose pixels were judged."""
        with self.site.database.read() as session:
            result = session.get(Result, result_id)
            owner = "B" if result.sender == "B" else "A"
            other = identity(seed, int(owner == "A"), 0)
            assert result.study.patient_id != other["PatientID"], "a result under the other's id"
            assert result.study.patient_name != other["PatientName"], "under the other's name"
            assert result.study.uid != other["StudyInstanceUID"], "in the other's study"
            for source in result.sources:
                header = read_outline(self.site.images.path(source.file))
                assert text(header, "PatientID")[:256] == result.study.patient_id, "another id"
            if result.sender not in ("A", "B"):
                self.seen[f"result: {result.status}"] += 1
            if result.reported:
                report = Report.gather(session, self.site.images, result_id)
                oru(report, {}), transaction(report, {})
                for part in ("sr", "key_image"):
                    sent = pydicom.dcmread(io.BytesIO(encode(report.dicom(part))))
                    assert sent.StudyInstanceUID == result.study.uid, "a report's study"
                    assert sent.PatientID != other["PatientID"], "a report under the other's id"
                self.seen["reported"] += 1

    def first(self, query):
        with self.site.database.read() as session:
            return session.scalar(query.limit(1))


def watch_for_crashes(crashes):
    def note(_logger, method, event):
        if event["event"] in ("association_crashed", "attempt_failed"):
            crashes.append(traceback.format_exc())
        raise structlog.DropEvent

    structlog.configure(processors=[note])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=0)
    options, crashes, faults, slowest_s = parser.parse_args(), [], 0, 0
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    watch_for_crashes(crashes)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder))
        resource.setrlimit(resource.RLIMIT_DATA, [MOST_ALLOCATED_MB << 20] * 2)
        with Listener(trial.site):
            for seed in range(options.first_seed, options.first_seed + options.count):
                faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
                started = time.monotonic()
                try:
                    trial.run(seed)
                except Exception:  # noqa: BLE001  Every faulty seed is listed.
                    crashes.append(traceback.format_exc())
                slowest_s = max(slowest_s, time.monotonic() - started)
                if crashes:
                    print(f"seed {seed}: {crashes[0]}", flush=True)
                    faults += 1
                    crashes.clear()
            faulthandler.cancel_dump_traceback_later()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    print(*(f"{name}: {count}" for name, count in sorted(trial.seen.items())), sep="\n")
    print(f"faults: {faults}; slowest case {slowest_s:.1f} s; peak memory {peak_mb} MB")
    sys.exit(faults > 0 or peak_mb > MOST_RESIDENT_MB)


if __name__ == "__main__":
    main()
