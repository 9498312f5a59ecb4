"""HL7's minimal lower layer protocol: a message between a start byte and two end bytes."""

import socket
import time
from collections.abc import Iterator

_START, _END = b"\x0b", b"\x1c\r"
_LONGEST_BYTES = 1 << 20


def frame(message: str) -> bytes:
    return _START + message.encode() + _END


def read_frames(connection: socket.socket, within_s: float) -> Iterator[str]:
    """Each message, until the peer closes the connection.

    Raises:
        OSError: The time is up, or what comes is not MLLP.
    """
    deadline, pending = time.monotonic() + within_s, b""
    while (left_s := deadline - time.monotonic()) > 0:
        connection.settimeout(left_s)
        if not (received := connection.recv(1 << 16)):
            return
        *whole, pending = (pending + received).split(_END)
        yield from (block.rpartition(_START)[2].decode(errors="replace") for block in whole)
        if len(pending) > _LONGEST_BYTES:
            raise ConnectionError("the peer does not speak MLLP")
    raise TimeoutError("timed out")
