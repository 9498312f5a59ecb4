"""DICOM's upper layer on a blocking socket (PS3.8 section 9 and annex E).

pynetdicom encodes and decodes the control PDUs. Its reactor is not used here: that polls with two
threads an association, and holds each object in memory before any limit can apply.
"""

import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum

import numpy as np
from pynetdicom.pdu import A_ABORT_RQ

MAX_PDU_BYTES = 1 << 22
_BUFFER_BYTES = 1 << 20
_MAX_CONTROL_BYTES = 1 << 18
_PDU_HEADER = struct.Struct(">BxL")
_PDV_HEADER = struct.Struct(">LBB")
_IS_COMMAND, _IS_LAST = 1, 2


class PduType(IntEnum):
    ASSOCIATE_RQ = 1
    ASSOCIATE_AC = 2
    ASSOCIATE_RJ = 3
    P_DATA = 4
    RELEASE_RQ = 5
    RELEASE_RP = 6
    ABORT = 7


class WireError(Exception):
    """The peer aborted, went silent, or broke the protocol. The association is over."""


class Wire:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        # Not zeroed, so that a connection which sends nothing costs no memory.
        self._buffer = np.empty(_BUFFER_BYTES, np.uint8).data
        self._unread = self._buffer[:0]
        self._left_in_pdu = 0
        self.peer_max_pdu_bytes = 0

    def read_control(self, *expected: PduType) -> bytes:
        """A whole PDU that is no P-DATA."""
        kind, length = _PDU_HEADER.unpack(self._read(_PDU_HEADER.size))
        if kind not in expected or length > _MAX_CONTROL_BYTES:
            raise WireError("the peer does not speak DICOM")
        return _PDU_HEADER.pack(kind, length) + self._read(length)

    def read_command(self) -> tuple[int, bytes] | None:
        """The next command with its presentation context, or None if the peer asks to release."""
        if not self._left_in_pdu and not self._next_pdu():
            return None
        encoded, context_id = bytearray(), 0
        for context_id, piece in self._fragments(_IS_COMMAND):  # noqa: B007
            encoded += piece
            if len(encoded) > _MAX_CONTROL_BYTES:
                raise WireError("a command is too long")
        return context_id, bytes(encoded)

    def read_data_set(self) -> Iterator[memoryview]:
        """The data set that follows a command. Each piece is valid until the next is asked for."""
        return (piece for _, piece in self._fragments(0))

    def write_command(self, context_id: int, body: bytes) -> None:
        length = struct.pack("<HHLL", 0, 0, 4, len(body))  # Command Group Length goes first.
        self._write_fragments(context_id, length + body, _IS_COMMAND)

    def write_data_set(self, context_id: int, encoded: bytes) -> None:
        self._write_fragments(context_id, encoded, 0)

    def abort(self) -> None:
        """As the service provider, for no stated reason (PS3.8 9.3.8)."""
        pdu = A_ABORT_RQ()
        pdu.source, pdu.reason_diagnostic = 2, 0
        with suppress(WireError):
            self.write(pdu.encode())

    def write(self, pdu: bytes | bytearray) -> None:
        try:
            self._connection.sendall(pdu)
        except OSError as error:
            raise WireError("the connection was lost") from error

    def _write_fragments(self, context_id: int, encoded: bytes, is_command: int) -> None:
        most = min(self.peer_max_pdu_bytes or _BUFFER_BYTES, _BUFFER_BYTES)
        room = max(2, (most - _PDV_HEADER.size) & ~1)  # A fragment's length is even.
        whole, pdus = memoryview(encoded), bytearray()
        for start in range(0, len(whole), room):
            piece, is_last = whole[start : start + room], start + room >= len(whole)
            pdus += _PDU_HEADER.pack(PduType.P_DATA, _PDV_HEADER.size + len(piece))
            pdus += _PDV_HEADER.pack(len(piece) + 2, context_id, is_command | _IS_LAST * is_last)
            pdus += piece
            if is_last or len(pdus) >= _BUFFER_BYTES:
                self.write(pdus)
                pdus.clear()

    def _next_pdu(self) -> bool:
        """Enter the next P-DATA PDU. False if an A-RELEASE-RQ comes instead."""
        kind, self._left_in_pdu = _PDU_HEADER.unpack(self._read(_PDU_HEADER.size))
        if kind == PduType.RELEASE_RQ:
            self._read(4)
            return False
        if kind != PduType.P_DATA:
            raise WireError("the peer aborted" if kind == PduType.ABORT else "an unexpected PDU")
        return True

    def _fragments(self, is_command: int) -> Iterator[tuple[int, memoryview]]:
        flags = 0
        while not flags & _IS_LAST:
            if not self._left_in_pdu and not self._next_pdu():
                raise WireError("the peer released in the middle of a message")
            length, context_id, flags = _PDV_HEADER.unpack(self._read(_PDV_HEADER.size))
            self._left_in_pdu -= length + 4
            if length < 2 or self._left_in_pdu < 0 or flags & _IS_COMMAND != is_command:
                raise WireError("a P-DATA PDU is malformed")
            left = length - 2
            while left:
                piece = self._take(left)
                left -= len(piece)
                yield context_id, piece

    def _read(self, count: int) -> bytes:
        read = bytearray()
        while len(read) < count:
            read += self._take(count - len(read))
        return bytes(read)

    def _take(self, most: int) -> memoryview:
        """At least one byte. All that has come is read at once, so a late thread catches up."""
        unread = self._unread or self._receive()
        self._unread = unread[most:]
        return unread[:most]

    def _receive(self) -> memoryview:
        try:
            if hasattr(socket, "TCP_QUICKACK"):
                # A sender that has left Nagle's algorithm on waits for our delayed ACK, 40 ms.
                self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            received = self._connection.recv_into(self._buffer)
        except TimeoutError as error:
            raise WireError("the peer was idle for too long") from error
        except OSError as error:
            raise WireError("the connection was lost") from error
        if not received:
            raise WireError("the connection was closed")
        return self._buffer[:received]
