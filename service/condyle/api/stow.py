"""Receiving by STOW-RS (PS3.18 10.5). Each part goes the way of a C-STORE."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain

import anyio
from fastapi import APIRouter, HTTPException, Request, status
from fastapi.responses import JSONResponse
from pydicom import Dataset
from pydicom.filereader import read_dataset
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from condyle.api.access import TheCaller, TheSite
from condyle.receive.arrival import valid_uid
from condyle.receive.intake import take_in
from condyle.receive.multipart import BrokenBodyError, split_parts
from condyle.receive.status import ObjectRefusedError, StoreStatus
from condyle.site import Site

router = APIRouter(prefix="/dicomweb", tags=["DICOMweb"])

_SENDER_WITHOUT_ROOM = "STOW-RS"
_DICOM = b"application/dicom"
_META_STARTS_AT, _HEAD_BYTES = 132, 4096
MOST_PARTS = 20_000
_ANSWERS: dict[int | str, dict[str, str]] = {
    202: {"description": "Some objects were stored"},
    400: {"description": "The body is malformed or incomplete"},
    409: {"description": "No object was stored"},
    415: {"description": "The body is not multipart/related DICOM"},
    503: {"description": "Send again later"},
}


class DicomJson(JSONResponse):
    media_type = "application/dicom+json"


@router.post("/studies", response_class=DicomJson, responses={**_ANSWERS})
async def store_instances(request: Request, site: TheSite, caller: TheCaller) -> DicomJson:
    """Store DICOM files. The room of the caller's token stands for the sender."""
    return await _serve(request, site, caller.room, None)


@router.post("/studies/{study_uid}", response_class=DicomJson, responses={**_ANSWERS})
async def store_instances_of_study(
    study_uid: str, request: Request, site: TheSite, caller: TheCaller
) -> DicomJson:
    """The same, refusing objects of any other study."""
    return await _serve(request, site, caller.room, study_uid)


async def _serve(
    request: Request, site: Site, room: str | None, study_uid: str | None
) -> DicomJson:
    boundary, limits = _boundary(request), site.settings.limits
    # Uploads have threads of their own, so that slow ones cannot stall the rest of the API.
    if not hasattr(request.app.state, "uploads"):
        request.app.state.uploads = anyio.CapacityLimiter(limits.associations)
    uploads: anyio.CapacityLimiter = request.app.state.uploads
    if not uploads.available_tokens:
        raise HTTPException(status.HTTP_503_SERVICE_UNAVAILABLE, "too many uploads at once")
    parts = split_parts(_blocking(request.stream(), limits.idle_s), boundary)
    sender = room or _SENDER_WITHOUT_ROOM
    try:
        items = await anyio.to_thread.run_sync(
            _store_all, site, parts, sender, study_uid, limiter=uploads
        )
    except BrokenBodyError as error:
        raise HTTPException(status.HTTP_400_BAD_REQUEST, str(error)) from error
    return _response(items)


def _boundary(request: Request) -> bytes:
    media_type, options = parse_options_header(request.headers.get("Content-Type"))
    of_dicom = options.get(b"type", _DICOM).lower().partition(b";")[0] == _DICOM
    if media_type != b"multipart/related" or not of_dicom:
        raise HTTPException(
            status.HTTP_415_UNSUPPORTED_MEDIA_TYPE,
            'send multipart/related; type="application/dicom"',
        )
    if not options.get(b"boundary"):
        raise HTTPException(status.HTTP_400_BAD_REQUEST, "the Content-Type names no boundary")
    return options[b"boundary"]


def _blocking(stream: AsyncIterator[bytes], idle_s: float) -> Iterator[bytes]:
    """The body, for a worker thread to read."""

    async def next_chunk() -> bytes | None:
        try:
            with anyio.fail_after(idle_s):
                return await anext(stream, None)
        except (TimeoutError, ClientDisconnect) as error:
            raise BrokenBodyError("the sender went silent or away") from error

    return iter(lambda: anyio.from_thread.run(next_chunk), None)


def _store_all(
    site: Site, parts: Iterator[Iterator[bytes]], sender: str, study_uid: str | None
) -> list[Dataset]:
    """An item of the response for each part."""
    items: list[Dataset] = []
    for part in parts:
        if len(items) == MOST_PARTS:
            raise BrokenBodyError(f"the body has more than {MOST_PARTS:,} parts")
        head = b""
        while len(head) < _HEAD_BYTES and (piece := next(part, None)) is not None:
            head += piece
        items.append(item := _reference(head))
        try:
            take_in(site, chain([head], part), sender, study_uid=study_uid)
        except ObjectRefusedError as refusal:
            item.FailureReason, item.ErrorComment = refusal.status.value, str(refusal)
    if not items:
        raise BrokenBodyError("the body has no part")
    return items


def _reference(head: bytes) -> Dataset:
    """The object as its file meta information names it, where it has any."""
    item, file = Dataset(), BytesIO(head[_META_STARTS_AT:_HEAD_BYTES])
    with suppress(Exception):  # The parser raises whatever it meets. Intake names the cause.
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
        item.ReferencedSOPClassUID = valid_uid(meta.MediaStorageSOPClassUID, "SOPClassUID")
        item.ReferencedSOPInstanceUID = valid_uid(meta.MediaStorageSOPInstanceUID, "SOPInstanceUID")
    return item


def _response(items: list[Dataset]) -> DicomJson:
    """PS3.18 annex I. Condyle is no archive, so it gives no Retrieve URL."""
    stored = [item for item in items if "FailureReason" not in item]
    failed = [item for item in items if "FailureReason" in item]
    receipt = Dataset()
    if stored:
        receipt.ReferencedSOPSequence = stored
    if failed:
        receipt.FailedSOPSequence = failed
    # A sender that looks only at the HTTP status must still learn to send again.
    if any(item.FailureReason == StoreStatus.OUT_OF_RESOURCES for item in failed):
        code = status.HTTP_503_SERVICE_UNAVAILABLE
    elif failed:
        code = status.HTTP_202_ACCEPTED if stored else status.HTTP_409_CONFLICT
    else:
        code = status.HTTP_200_OK
    return DicomJson(receipt.to_json_dict(), code)
