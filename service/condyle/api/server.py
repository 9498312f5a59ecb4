"""The HTTP port."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from condyle.settings import Http
from condyle_models.errors import CondyleError


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for open responses before it tells the application, so tell it first."""
        app = self.config.app
        if isinstance(app, FastAPI) and hasattr(app.state, "feed"):
            app.state.feed.close()
        await super().shutdown(sockets)


@contextmanager
def http_server(app: FastAPI, http: Http) -> Iterator[None]:
    """Serve on a thread. There is no access log: a query may hold a patient's name."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
        # Longer than clients and proxies keep a connection, lest they reuse one as it is closed.
        timeout_keep_alive=120,
    )
    config.load()
    config.ssl = http.tls.context() if http.tls else None
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    try:
        port = socket.create_server((http.host, http.port), family=family)
    except OSError as error:
        raise CondyleError(f"cannot listen for HTTP on {http.url}: {error.strerror}") from error
    port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    server = _Server(config)
    thread = threading.Thread(target=server.run, args=([port],), name="http", daemon=True)
    with port:
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
