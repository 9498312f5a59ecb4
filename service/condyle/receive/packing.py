"""The small data sets that go with each object, on which pydicom is slow for an MR series."""

import struct
from dataclasses import dataclass
from typing import Self

from condyle.receive.status import StoreStatus
from condyle.receive.wire import WireError
from condyle.reports.identity import IMPLEMENTATION_UID

_NO_DATA_SET = b"\x01\x01"
_RESPONSE = 0x8000
_LONGEST_TEXT = 64
_META_VERSION = struct.pack("<HH2sxxL2B", 2, 1, b"OB", 2, 0, 1)
# A command is always in implicit VR, little endian. These are its elements (PS3.7 annex E).
_ELEMENT = struct.Struct("<HHL")
_SOP_CLASS, _FIELD, _MESSAGE_ID, _ANSWERED_ID = 0x0002, 0x0100, 0x0110, 0x0120
_DATA_SET_TYPE, _STATUS, _COMMENT, _SOP_INSTANCE = 0x0800, 0x0900, 0x0902, 0x1000


@dataclass(frozen=True)
class Request:
    """A DIMSE command (PS3.7 9.3)."""

    field: int
    message_id: int
    has_data_set: bool
    sop_class_uid: str
    sop_uid: str

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        values, position = {}, 0
        while position + _ELEMENT.size <= len(encoded):
            group, element, length = _ELEMENT.unpack_from(encoded, position)
            position += _ELEMENT.size + length
            values[group << 16 | element] = encoded[position - length : position]
        if any(len(values.get(tag, b"")) != 2 for tag in (_FIELD, _MESSAGE_ID)):
            raise WireError("a command has no type or no id")
        return cls(
            field=int.from_bytes(values[_FIELD], "little"),
            message_id=int.from_bytes(values[_MESSAGE_ID], "little"),
            has_data_set=values.get(_DATA_SET_TYPE) != _NO_DATA_SET,
            sop_class_uid=values.get(_SOP_CLASS, b"").decode("latin-1").strip("\0 "),
            sop_uid=values.get(_SOP_INSTANCE, b"").decode("latin-1").strip("\0 "),
        )

    def response(self, status: StoreStatus, comment: str = "") -> bytes:
        """Without its group length."""
        values = {
            _SOP_CLASS: _even(self.sop_class_uid),
            _FIELD: struct.pack("<H", self.field | _RESPONSE),
            _ANSWERED_ID: struct.pack("<H", self.message_id),
            _DATA_SET_TYPE: _NO_DATA_SET,
            _STATUS: struct.pack("<H", status.value),
            _COMMENT: _even(comment, b" "),
            _SOP_INSTANCE: _even(self.sop_uid),
        }
        return b"".join(_ELEMENT.pack(0, e, len(v)) + v for e, v in values.items() if v)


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
