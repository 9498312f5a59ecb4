"""Building blocks of the settings file."""

import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, WrapValidator

from condyle_models.errors import CondyleError


def _ae_rule_in_words(value: object, check: Callable[[object], str]) -> str:
    try:
        return check(value)
    except ValidationError as error:
        raise ValueError("an AE title is 1 to 16 ASCII characters, with no backslash") from error


# PS3.5 6.2
AeTitle = Annotated[
    str,
    StringConstraints(strip_whitespace=True, pattern=r"^[ -\[\]-~]{1,16}$"),
    WrapValidator(_ae_rule_in_words),
]
Port = Annotated[int, Field(ge=1, le=65535)]


class Section(BaseModel):
    """A table of the settings file. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class ServerTls(Section):
    """PEM files. With `client_ca`, only clients whose certificate it signed may connect."""

    certificate: Path
    key: Path
    client_ca: Path | None = None

    def context(self) -> ssl.SSLContext:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, self.key)
            if self.client_ca:
                context.load_verify_locations(self.client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
        except OSError as error:
            raise CondyleError(f"cannot load the TLS files ({self}): {error}") from error
        return context


class ClientTls(Section):
    """PEM files. The peer must be signed by `ca`, or else by one of the system's authorities."""

    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None

    def context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key)
        except OSError as error:
            raise CondyleError(f"cannot load the TLS files ({self}): {error}") from error
        return context
