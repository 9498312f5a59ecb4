"""The DICOM port: one thread for each association, up to a limit."""

import socket
import socketserver
import ssl
import threading
from typing import Any, Self

from condyle.dimse.wire import PduType, Wire, WireError
from condyle.logs import log
from condyle.receive.association import Association
from condyle.receive.negotiation import Rejection, consider
from condyle.site import Site
from condyle_models.errors import CondyleError

_REQUEST_TIMEOUT_S = 10
_SHUTDOWN_GRACE_S = 10


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, site: Site) -> None:
        self._site = site
        dicom = site.settings.dicom
        self._tls = dicom.tls.context() if dicom.tls else None
        self._active = 0
        self._changed = threading.Condition()
        self.address_family = socket.AF_INET6 if ":" in dicom.host else socket.AF_INET
        try:
            super().__init__((dicom.host, dicom.port), socketserver.BaseRequestHandler)
        except OSError as error:
            raise CondyleError(
                f"cannot listen for DICOM on {dicom.host}:{dicom.port}: {error.strerror}"
            ) from error

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        """Stop listening, and give those who are sending a moment to finish."""
        self.shutdown()
        self.server_close()
        with self._changed:
            self._changed.wait_for(lambda: not self._active, _SHUTDOWN_GRACE_S)

    def finish_request(self, request: Any, client_address: Any) -> None:
        address = client_address[0].removeprefix("::ffff:")
        try:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request.settimeout(min(_REQUEST_TIMEOUT_S, self._site.settings.limits.idle_s))
            connection = self._tls.wrap_socket(request, server_side=True) if self._tls else request
        except OSError as error:
            reason = error.reason if isinstance(error, ssl.SSLError) else type(error).__name__
            self._count("tls_failed", address=address, reason=reason)
            return
        wire = Wire(connection)
        try:
            self._converse(connection, wire, address)
        except WireError as error:
            self._count("broken", address=address, reason=str(error))
            wire.abort()
        finally:
            connection.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("association_crashed", address=client_address[0])

    def _converse(self, connection: socket.socket, wire: Wire, address: str) -> None:
        settings = self._site.settings
        proposal = consider(wire.read_control(PduType.ASSOCIATE_RQ))
        rejection = None
        with self._changed:
            if not settings.dicom.allows(proposal.sender, address):
                rejection = Rejection.UNKNOWN_SENDER
            elif self._active >= settings.limits.associations:
                rejection = Rejection.TOO_MANY
            else:
                self._active += 1
        if rejection:
            self._count(rejection.name.lower(), address=address, sender=proposal.sender)
            wire.write(rejection.encode())
            return
        try:
            self._site.metrics.associations.labels("accepted").inc()
            connection.settimeout(settings.limits.idle_s)
            Association(self._site, wire, proposal).serve()
        finally:
            with self._changed:
                self._active -= 1
                self._changed.notify_all()

    def _count(self, outcome: str, **facts: str) -> None:
        self._site.metrics.associations.labels(outcome).inc()
        log.warning("association_ended", outcome=outcome, **facts)
