"""What holds for every request and response, whatever its route."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MOST_BODY_BYTES = 64 << 10
_BLANK_FIELD = re.compile(rb"(?:^|&)\w+=\+*(?=&|$)")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
        "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Routes under `uploads` read their own bodies, once they know who is asking."""

    def __init__(self, app: ASGIApp, uploads: tuple[str, ...]) -> None:
        self._app, self._uploads = app, uploads
        self._limited = RequestBodyLimitMiddleware(app, _MOST_BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_static = scope["path"].startswith("/static/")
                headers["Cache-Control"] = "no-cache" if is_static else "no-store"
            await send(message)

        if scope["method"] == "GET":  # A form sends even the filters that were left blank.
            scope["query_string"] = _BLANK_FIELD.sub(b"", scope["query_string"])
        app = self._app if scope["path"].startswith(self._uploads) else self._limited
        # This also covers signing in, where there is no CSRF token yet.
        foreign = Headers(scope=scope).get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if foreign and scope["method"] not in ("GET", "HEAD"):
            app = JSONResponse({"detail": "another site may not make changes here"}, 403)
        return await app(scope, receive, send_with_headers)
