"""An HTTP server, which Condyle calls."""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import HttpUrl, SecretStr, model_validator

from condyle import __version__
from condyle.delivery.destination import (
    ANSWER_TIMEOUT_S,
    CONNECT_TIMEOUT_S,
    DeliveryError,
    RefusedError,
)
from condyle.section import ClientTls, Section

if TYPE_CHECKING:
    import httpx

# Any other failure is the server's state or our settings, and so the same for every report.
_ABOUT_THE_REQUEST = {400, 409, 412, 413, 415, 422}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class WebPeer(Section):
    """Signs in with a bearer token, or with `username` and `password`, or not at all.

    Attributes:
        token_file: Read for each connection, so that another program can renew the token.
    """

    url: HttpUrl
    token: SecretStr | None = None
    token_file: Path | None = None
    username: str | None = None
    password: SecretStr = SecretStr("")
    tls: ClientTls | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tls and self.url.scheme != "https":
            raise ValueError("tls needs a url that starts with https://")
        if self.url.username or self.url.password:
            raise ValueError("give username and password as settings, not in the url")
        if sum(way is not None for way in (self.token, self.token_file, self.username)) > 1:
            raise ValueError("give only one of token, token_file and username")
        return self

    @contextmanager
    def client(self) -> Iterator[httpx.Client]:
        """It follows no redirect and no proxy variable: reports go where the settings say."""
        import httpx

        headers = {"User-Agent": f"Condyle/{__version__}"}
        if token := self._token():
            headers["Authorization"] = f"Bearer {token}"
        with httpx.Client(
            headers=headers,
            auth=(self.username, self.password.get_secret_value()) if self.username else None,
            verify=self.url.scheme == "http" or (self.tls or ClientTls()).context(),
            timeout=httpx.Timeout(ANSWER_TIMEOUT_S, connect=CONNECT_TIMEOUT_S),
            trust_env=False,
        ) as client:
            yield client

    def request(
        self,
        client: httpx.Client,
        method: str,
        path: str = "",
        *,
        tolerated: Container[int] = (),
        **options: Any,
    ) -> httpx.Response:
        """A successful or tolerated answer. Its body is never quoted: it may name the patient."""
        import httpx

        url = httpx.URL(str(self.url))
        url = url.copy_with(path=f"{url.path.rstrip('/')}/{path}") if path else url
        where = f"{self.url.host}:{self.url.port}"
        try:
            response = client.request(method, url, **options)
        except httpx.RequestError as error:
            # Other errors quote what was sent or received, the token included.
            cause = error if isinstance(error, httpx.NetworkError) else type(error).__name__
            raise DeliveryError(f"no answer from {where}: {cause}") from error
        code = response.status_code
        if not response.is_success and code not in tolerated:
            kind = RefusedError if code in _ABOUT_THE_REQUEST else DeliveryError
            raise kind(f"{where} answered {code} {_PHRASES.get(code, '')}".strip())
        return response

    def _token(self) -> str | None:
        try:
            if self.token_file:
                return self.token_file.read_text(encoding="utf-8-sig").strip()
        except OSError as error:
            raise DeliveryError(f"cannot read {self.token_file}: {error.strerror}") from error
        return self.token.get_secret_value() if self.token else None
