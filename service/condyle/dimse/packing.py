"""The small data sets that go with each object, on which pydicom is slow for an MR series."""

import struct
from dataclasses import dataclass
from typing import Self

from condyle.dimse.wire import WireError
from condyle.reports.identity import IMPLEMENTATION_UID

C_STORE, C_ECHO, _RESPONSE = 0x0001, 0x0030, 0x8000
_NO_DATA_SET, _MEDIUM = 0x0101, 0
_LONGEST_TEXT = 64
_META_VERSION = struct.pack("<HH2sxxL2B", 2, 1, b"OB", 2, 0, 1)
# A command is always in implicit VR, little endian. These are its elements (PS3.7 annex E).
_ELEMENT, _SHORT = struct.Struct("<HHL"), struct.Struct("<H")
_SOP_CLASS, _FIELD, _MESSAGE_ID, _ANSWERED_ID = 0x0002, 0x0100, 0x0110, 0x0120
_PRIORITY, _DATA_SET_TYPE, _STATUS, _COMMENT, _SOP_INSTANCE = 0x0700, 0x0800, 0x0900, 0x0902, 0x1000


@dataclass(frozen=True)
class Request:
    """A DIMSE command (PS3.7 9.3). It is encoded, like its response, without its group length."""

    field: int
    message_id: int
    has_data_set: bool
    sop_class_uid: str
    sop_uid: str = ""

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        values = _unpack(encoded)
        return cls(
            field=_number(values, _FIELD),
            message_id=_number(values, _MESSAGE_ID),
            has_data_set=values.get(_DATA_SET_TYPE) != _SHORT.pack(_NO_DATA_SET),
            sop_class_uid=values.get(_SOP_CLASS, b"").decode("latin-1").strip("\0 "),
            sop_uid=values.get(_SOP_INSTANCE, b"").decode("latin-1").strip("\0 "),
        )

    def encode(self) -> bytes:
        numbers = {_FIELD: self.field, _MESSAGE_ID: self.message_id, _DATA_SET_TYPE: _NO_DATA_SET}
        if self.has_data_set:
            numbers |= {_PRIORITY: _MEDIUM, _DATA_SET_TYPE: 0}
        return self._pack(numbers)

    def response(self, status: int, comment: str = "") -> bytes:
        numbers = {_FIELD: self.field | _RESPONSE, _ANSWERED_ID: self.message_id, _STATUS: status}
        return self._pack(numbers | {_DATA_SET_TYPE: _NO_DATA_SET}, comment)

    def status_in(self, response: bytes) -> int:
        values = _unpack(response)
        answered = _number(values, _FIELD), _number(values, _ANSWERED_ID)
        if answered != (self.field | _RESPONSE, self.message_id):
            raise WireError("an answer is to another message")
        return _number(values, _STATUS)

    def _pack(self, numbers: dict[int, int], comment: str = "") -> bytes:
        values = {tag: _SHORT.pack(number) for tag, number in numbers.items()} | {
            _SOP_CLASS: _even(self.sop_class_uid),
            _COMMENT: _even(comment, b" "),
            _SOP_INSTANCE: _even(self.sop_uid),
        }
        return b"".join(_ELEMENT.pack(0, tag, len(v)) + v for tag, v in sorted(values.items()) if v)


def _unpack(encoded: bytes) -> dict[int, bytes]:
    values, position = {}, 0
    while position + _ELEMENT.size <= len(encoded):
        group, element, length = _ELEMENT.unpack_from(encoded, position)
        position += _ELEMENT.size + length
        values[group << 16 | element] = encoded[position - length : position]
    return values


def _number(values: dict[int, bytes], tag: int) -> int:
    if len(values.get(tag, b"")) != _SHORT.size:
        raise WireError(f"a command lacks (0000,{tag:04X})")
    return int.from_bytes(values[tag], "little")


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
