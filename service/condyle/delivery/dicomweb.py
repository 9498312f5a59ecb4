"""The SR and the key image, by STOW-RS (PS3.18 10.5)."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING, Literal
from uuid import uuid4

from condyle.delivery.destination import Archive, DeliveryError, RefusedError, Send
from condyle.delivery.web import WebPeer

if TYPE_CHECKING:
    import httpx
    from pydicom import Dataset

_ACCEPT = {"Accept": "application/dicom+json"}


class DicomWebDestination(WebPeer, Archive):
    """`url` is the service's base, without /studies."""

    kind: Literal["dicomweb"]

    @contextmanager
    def connect(self, own_ae_title: str) -> Iterator[Send]:
        with self.client() as client:
            yield lambda report, part: self._store(client, report.dicom(part))

    def echo(self, own_ae_title: str) -> None:
        """A search that finds nothing. A server that only stores answers it with 405 or 501."""
        with self.client() as client:
            nothing = {"StudyInstanceUID": "2.25.0"}
            self.request(
                client, "GET", "studies", params=nothing, headers=_ACCEPT, tolerated=(405, 501)
            )

    def _store(self, client: httpx.Client, dataset: Dataset) -> None:
        from pydicom import Dataset

        from condyle.delivery.caller import check_stored

        boundary, file = uuid4().hex, BytesIO()
        dataset.save_as(file, enforce_file_format=True)
        start = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n"
        body = b"".join([start.encode(), file.getvalue(), f"\r\n--{boundary}--\r\n".encode()])
        media_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
        headers = {**_ACCEPT, "Content-Type": media_type}
        response = self.request(
            client, "POST", "studies", content=body, headers=headers, tolerated=(409,)
        )
        try:
            receipt = Dataset.from_json(response.json() if response.content else {})
            failures = [int(item.FailureReason) for item in receipt.get("FailedSOPSequence") or ()]
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            raise DeliveryError("the server's answer is not a STOW-RS response") from error
        for reason in failures:
            check_stored(reason)
        if failures or response.status_code == 409:
            raise RefusedError("the server did not store the object")
