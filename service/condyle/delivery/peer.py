"""Another DICOM node, which Condyle calls."""

import re
from typing import Self

from pydantic import ValidationError

from condyle.delivery.destination import DeliveryError, RefusedError
from condyle.section import AeTitle, ClientTls, Port, Section
from condyle_models.errors import CondyleError


class Peer(Section):
    host: str
    port: Port
    ae_title: AeTitle
    tls: ClientTls | None = None

    @classmethod
    def at(cls, address: str) -> Self:
        """From AE@HOST:PORT, as a command line gives it."""
        parts = re.fullmatch(r"(?P<ae_title>.+)@\[?(?P<host>[^\]]+)\]?:(?P<port>\d+)", address)
        try:
            return cls.model_validate(parts.groupdict() if parts else {})
        except ValidationError as error:
            raise CondyleError(
                f"{address} is not AE@HOST:PORT, such as CONDYLE@127.0.0.1:11112, "
                "with an AE title of up to 16 characters"
            ) from error

    @property
    def where(self) -> str:
        return f"{self.ae_title} at {self.host}:{self.port}"

    def unreachable(self) -> DeliveryError:
        return DeliveryError(f"cannot reach {self.where}{' over TLS' if self.tls else ''}")

    def not_found(self, error: OSError) -> DeliveryError:
        return DeliveryError(f"cannot find {self.where}: {error.strerror}")

    def rejection(self, reason: str) -> DeliveryError:
        return DeliveryError(f"{self.where} rejected the association: {reason}")

    def refusal_of_all(self) -> RefusedError:
        return RefusedError(f"{self.where} accepts none of these kinds of object")
