"""The SR and the key image, by C-STORE."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from condyle.delivery.destination import Archive, Send
from condyle.delivery.peer import Peer


class DicomDestination(Peer, Archive):
    """Every command reads the settings, so the DICOM libraries are imported only to send."""

    kind: Literal["dicom"]

    @contextmanager
    def connect(self, own_ae_title: str) -> Iterator[Send]:
        from condyle.delivery.caller import REPORT_CONTEXTS, calling

        with calling(self, own_ae_title, REPORT_CONTEXTS) as caller:
            yield lambda report, part: caller.store(report.dicom(part))

    def echo(self, own_ae_title: str) -> None:
        from condyle.delivery.caller import echo

        echo(self, own_ae_title)
