"""The SR and the key image, by C-STORE."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydicom import uid
from pynetdicom import build_context

from condyle.delivery.destination import Archive, Send
from condyle.delivery.peer import Peer, store

SENT_CLASSES = (uid.Comprehensive3DSRStorage, uid.SecondaryCaptureImageStorage)
SENT_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)


class DicomDestination(Peer, Archive):
    kind: Literal["dicom"]

    @contextmanager
    def connect(self, own_ae_title: str) -> Iterator[Send]:
        contexts = [build_context(sop_class, [*SENT_SYNTAXES]) for sop_class in SENT_CLASSES]
        with self.associate(own_ae_title, contexts) as association:
            yield lambda report, part: store(association, report.dicom(part))
