"""The rival: runs inside Orthanc's Python plug-in.

It acts on each instance at once, from memory. It trusts Body Part Examined, so it pays for no
router, and it keeps no result, draws no picture and has no outbox. Radiographs, MR and reports each
have a thread, so that none waits for another. It decodes, and builds and sends its SR, with
Condyle's own code.
"""

import io
import socket
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from uuid import uuid4

import cv2
import numpy as np
import pydicom

from benchmarks.race.networks import FOLDER, NETWORKS
from condyle.delivery.dicom import DicomDestination
from condyle.reports.patient import patient_and_study
from condyle.reports.report import Report
from condyle.store.tables import Instance, Result
from condyle_models.finding import Finding
from condyle_models.imaging.pixels import decode_frame
from condyle_models.registry import PIPELINES
from condyle_models.runtime.network import Compute, Network

BODY_PARTS = {"KNEE": "knee", "SHOULDER": "implant"}


class Rival:
    def __init__(self, pacs, alert_port):
        self._pacs = DicomDestination(**pacs)
        self._networks = {
            name: Network((FOLDER / f"{name}.onnx").read_bytes(), Compute())
            for networks in NETWORKS.values()
            for name in networks
        }
        self._films, self._mr, self._reports = (ThreadPoolExecutor(1) for _ in range(3))
        self._series = defaultdict(list)
        self._alerts = socket.create_connection(("127.0.0.1", alert_port))
        self._alerts.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def on_stored(self, instance, _id):
        dataset = pydicom.dcmread(io.BytesIO(instance.GetInstanceData()))
        if dataset.Modality != "MR":
            self._films.submit(self._judge, BODY_PARTS[dataset.BodyPartExamined], [dataset])
            return
        series = self._series[dataset.SeriesInstanceUID]
        series.append(dataset)
        if len(series) == dataset.ImagesInAcquisition:
            self._mr.submit(self._judge, "acl", self._series.pop(dataset.SeriesInstanceUID))

    def _judge(self, pipeline, datasets):
        datasets.sort(key=lambda dataset: dataset.InstanceNumber)
        frames = [decode_frame(dataset) for dataset in datasets]
        for name, (depth, *size) in NETWORKS[pipeline].items():
            picked = np.linspace(0, len(frames) - 1, depth).round().astype(int)
            batch = np.float32([cv2.resize(frames[index], size) for index in picked])
            self._networks[name](batch[None] / batch.max())
        self._alerts.sendall(f"{datasets[0].StudyInstanceUID}\n".encode())
        self._reports.submit(self._report, pipeline, datasets)

    def _report(self, pipeline, datasets):
        finding = Finding(pipeline=pipeline, status="abstained", reason="random weights")
        sources = [
            Instance(
                sop_class_uid=d.SOPClassUID,
                series_uid=d.SeriesInstanceUID,
                sop_uid=d.SOPInstanceUID,
            )
            for d in datasets
        ]
        report = Report(
            result=Result(
                uuid=uuid4(), created_at=datetime.now(UTC), finding=finding, sources=sources
            ),
            revises=None,
            pipeline=PIPELINES[pipeline],
            statement=PIPELINES[pipeline].describe(finding),
            header=patient_and_study(datasets[0]),
            picture=None,
        )
        with self._pacs.connect("RIVAL") as send:
            send(report, "sr")
