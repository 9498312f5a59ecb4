"""A small RIS that acknowledges HL7 messages and keeps them in memory."""

import socketserver
import threading
from contextlib import suppress
from typing import Any, Self

import hl7

from condyle.delivery import mllp
from condyle.delivery.destination import ANSWER_TIMEOUT_S


class SmallRis(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), socketserver.BaseRequestHandler)
        self.port: int = self.server_address[1]
        self.received: list[str] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError, hl7.HL7Exception):
            for message in mllp.read_frames(request, ANSWER_TIMEOUT_S):
                acknowledgement = hl7.parse(message).create_ack()
                self.received.append(message)
                request.sendall(mllp.frame(str(acknowledgement)))
