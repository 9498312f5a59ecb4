"""Another DICOM node, which Condyle calls."""

import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from pydantic import ValidationError
from pydicom import Dataset
from pynetdicom import AE, build_context, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from condyle.delivery.destination import (
    ANSWER_TIMEOUT_S,
    CONNECT_TIMEOUT_S,
    DeliveryError,
    RefusedError,
)
from condyle.reports.identity import IMPLEMENTATION_UID
from condyle.section import AeTitle, ClientTls, Port, Section
from condyle_models.errors import CondyleError

_VERIFICATION = "1.2.840.10008.1.1"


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

    @contextmanager
    def associate(
        self, own_ae_title: str, contexts: Sequence[PresentationContext], **options: Any
    ) -> Iterator[Association]:
        """An association. `options` go to pynetdicom's `AE.associate`."""
        entity = AE(own_ae_title)
        entity.implementation_class_uid = IMPLEMENTATION_UID
        entity.connection_timeout = CONNECT_TIMEOUT_S
        entity.acse_timeout = entity.dimse_timeout = ANSWER_TIMEOUT_S
        handlers = [(evt.EVT_CONN_OPEN, _tune), *options.pop("evt_handlers", ())]
        where = f"{self.ae_title} at {self.host}:{self.port}"
        try:
            association = entity.associate(
                self.host,
                self.port,
                list(contexts),
                self.ae_title,
                tls_args=(self.tls.context(), self.host) if self.tls else None,
                evt_handlers=handlers,
                **options,
            )
        except OSError as error:
            raise DeliveryError(f"cannot find {where}: {error.strerror}") from error
        if association.is_rejected:
            assert association.acceptor.primitive
            reason = association.acceptor.primitive.reason_str
            raise DeliveryError(f"{where} rejected the association: {reason}")
        if association.rejected_contexts and not association.accepted_contexts:
            raise RefusedError(f"{where} accepts none of these kinds of object")
        if not association.is_established:
            raise DeliveryError(f"cannot reach {where}{' over TLS' if self.tls else ''}")
        _keep_answers_for_the_caller(association)
        try:
            yield association
        except KeyboardInterrupt:
            association.abort()  # A release would wait for the operation in progress.
            raise
        finally:
            association.release()

    def echo(self, own_ae_title: str) -> None:
        with self.associate(own_ae_title, [build_context(_VERIFICATION)]) as association:
            if association.send_c_echo().get("Status") != 0:
                raise DeliveryError(f"{self.ae_title} did not answer C-ECHO with success")


def store(association: Association, dataset: Dataset) -> None:
    if dataset.SOPClassUID not in {c.abstract_syntax for c in association.accepted_contexts}:
        raise RefusedError(f"the peer does not accept {dataset.SOPClassUID.name}")
    try:
        status = association.send_c_store(dataset).get("Status")
    except RuntimeError as error:
        raise DeliveryError("the peer ended the association") from error
    except ValueError as error:
        raise RefusedError("the object cannot be sent in a syntax that the peer accepts") from error
    if status is None:
        raise DeliveryError("the peer aborted or did not answer")
    check_stored(status)


def check_stored(status: int) -> None:
    """Only success or a warning means that the peer has the object (PS3.4 B.2.3)."""
    if code_to_category(status) not in ("Success", "Warning"):
        # The peer's Error Comment is left out: it may quote the patient.
        meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "Failure"))[1]
        kind = DeliveryError if status >> 8 == 0xA7 else RefusedError
        raise kind(f"the peer answered {status:04X}: {meaning}")


def _tune(event: evt.Event) -> None:
    """Send small PDUs at once, and never block for good on a peer that has stopped reading."""
    assert event.assoc.dul.socket
    connection = event.assoc.dul.socket.socket
    assert connection
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.settimeout(ANSWER_TIMEOUT_S)


def _keep_answers_for_the_caller(association: Association) -> None:
    """pynetdicom's reactor, which polls, can miss its pause and discard the answer to a request.

    That would drop a match from a query without a trace. Callers always wait for their answers.
    """
    wait = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: wait(True) if block else (None, None)  # type: ignore[method-assign]
