"""The two small data sets made for each object, on which pydicom is slow for an MR series."""

import struct

from pydicom import Dataset

from condyle.receive.status import StoreStatus
from condyle.reports.identity import IMPLEMENTATION_UID
from condyle_models.imaging.header import text

NO_DATA_SET = 0x0101
_RESPONSE = 0x8000
_LONGEST_TEXT = 64
_META_VERSION = struct.pack("<HH2sxxL2B", 2, 1, b"OB", 2, 0, 1)


def response(request: Dataset, status: StoreStatus, comment: str = "") -> bytes:
    """The command that answers a request, without its group length (PS3.7 9.3, annex E)."""
    values = {
        0x0002: _even(text(request, "AffectedSOPClassUID")),
        0x0100: struct.pack("<H", request.CommandField | _RESPONSE),
        0x0120: struct.pack("<H", request.MessageID),
        0x0800: struct.pack("<H", NO_DATA_SET),
        0x0900: struct.pack("<H", status.value),
        0x0902: _even(comment, b" "),
        0x1000: _even(text(request, "AffectedSOPInstanceUID")),
    }
    return b"".join(struct.pack("<HHL", 0, e, len(v)) + v for e, v in values.items() if v)


def file_header(sop_class_uid: str, sop_uid: str, syntax: str) -> bytes:
    """What makes a data set a file (PS3.10 7.1)."""
    uids = {0x02: sop_class_uid, 0x03: sop_uid, 0x10: syntax, 0x12: IMPLEMENTATION_UID}
    meta = _META_VERSION
    for element, value in zip(uids, map(_even, uids.values()), strict=True):
        meta += struct.pack("<HH2sH", 2, element, b"UI", len(value)) + value
    return bytes(128) + b"DICM" + struct.pack("<HH2sHL", 2, 0, b"UL", 4, len(meta)) + meta


def _even(value: str, padding: bytes = b"\0") -> bytes:
    encoded = value[:_LONGEST_TEXT].encode("ascii", "replace")
    return encoded + padding * (len(encoded) % 2)
