"""Calling a peer for C-STORE and C-ECHO (PS3.7 9.1), with no thread and no polling."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, product

from pydicom import Dataset, uid
from pynetdicom import build_context, dsutils
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RJ, A_ASSOCIATE_RQ, A_RELEASE_RQ
from pynetdicom.pdu_primitives import A_ASSOCIATE
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from condyle.delivery.destination import (
    ANSWER_TIMEOUT_S,
    CONNECT_TIMEOUT_S,
    DeliveryError,
    RefusedError,
)
from condyle.delivery.peer import Peer
from condyle.dimse.packing import C_ECHO, C_STORE, Request
from condyle.dimse.wire import MAX_PDU_BYTES, PduType, Wire, WireError
from condyle.reports.identity import IMPLEMENTATION_UID
from condyle_models.imaging.header import text

Context = tuple[uid.UID, uid.UID]
"""A SOP class and a transfer syntax."""

SENT_CLASSES = (uid.Comprehensive3DSRStorage, uid.SecondaryCaptureImageStorage)
SENT_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
REPORT_CONTEXTS = tuple(product(SENT_CLASSES, SENT_SYNTAXES))

_APPLICATION_CONTEXT = uid.UID("1.2.840.10008.3.1.1.1")
_VERIFICATION = uid.UID("1.2.840.10008.1.1")


@contextmanager
def calling(peer: Peer, own_ae_title: str, contexts: Sequence[Context]) -> Iterator["Caller"]:
    """The peer's answer is awaited by the first message, which can be made in the meantime."""
    with _connect(peer) as connection:
        caller = Caller(peer, Wire(connection), own_ae_title, contexts)
        yield caller
        caller.release()


def echo(peer: Peer, own_ae_title: str) -> None:
    with calling(peer, own_ae_title, [(_VERIFICATION, uid.ImplicitVRLittleEndian)]) as caller:
        status = caller.echo()
    if status:
        raise DeliveryError(f"{peer.ae_title} did not answer C-ECHO with success")


class Caller:
    """Of several contexts for one class, the first that the peer accepts is used."""

    def __init__(
        self, peer: Peer, wire: Wire, own_ae_title: str, offers: Sequence[Context]
    ) -> None:
        self._peer, self._wire = peer, wire
        self._offers = dict(zip(count(1, 2), offers))
        self._accepted: list[int] | None = None
        self._failure: DeliveryError | None = None
        self._message_id = 0
        try:
            wire.write(self._request(own_ae_title))
        except WireError as error:
            raise peer.unreachable() from error
        except (TypeError, ValueError) as error:
            raise RefusedError("the SOP class or the transfer syntax is no valid UID") from error

    def echo(self) -> int:
        return self._ask(self._context(_VERIFICATION), C_ECHO)

    def store(self, dataset: Dataset) -> None:
        """Returns only once the peer has the object."""
        context_id = self._context(dataset.SOPClassUID)
        syntax, sop_uid = self._offers[context_id][1], text(dataset, "SOPInstanceUID")
        # Any other syntax, a private one included, is explicit and little endian.
        form = (
            syntax == uid.ImplicitVRLittleEndian,
            syntax != uid.ExplicitVRBigEndian,
            syntax == uid.DeflatedExplicitVRLittleEndian,
        )
        if not 0 < len(sop_uid) <= 64:
            raise RefusedError("the object has no valid SOP Instance UID")
        if not (encoded := dsutils.encode(dataset, *form)):
            raise RefusedError("the object cannot be sent in a syntax that the peer accepts")
        check_stored(self._ask(context_id, C_STORE, sop_uid, encoded))

    def release(self) -> None:
        if self._accepted is None or self._failure:
            self._wire.abort()
            return
        with suppress(WireError):  # Every message has had its answer.
            self._wire.write(A_RELEASE_RQ().encode())
            self._wire.read_control(PduType.RELEASE_RP)

    def _request(self, own_ae_title: str) -> bytes:
        request = A_ASSOCIATE()
        request.application_context_name = _APPLICATION_CONTEXT
        request.calling_ae_title, request.called_ae_title = own_ae_title, self._peer.ae_title
        request.maximum_length_received = MAX_PDU_BYTES
        request.implementation_class_uid = IMPLEMENTATION_UID
        for context_id, offer in self._offers.items():
            if not all(offer):  # pynetdicom refuses every other malformed UID.
                raise ValueError("an empty UID")
            context = build_context(*offer)
            context.context_id = context_id
            request.presentation_context_definition_list.append(context)
        return A_ASSOCIATE_RQ(request).encode()

    def _context(self, sop_class: uid.UID) -> int:
        if self._accepted is None and not self._failure:
            try:
                self._accepted = self._read_answer()
            except DeliveryError as error:
                self._failure = error
        if self._failure:
            raise self._failure
        if not self._accepted:
            raise self._peer.refusal_of_all()
        for context_id in self._accepted:
            if self._offers[context_id][0] == sop_class:
                return context_id
        raise RefusedError(f"the peer does not accept {sop_class.name}")

    def _read_answer(self) -> list[int]:
        try:
            encoded = self._wire.read_control(PduType.ASSOCIATE_AC, PduType.ASSOCIATE_RJ)
            answer = A_ASSOCIATE_AC() if encoded[0] == PduType.ASSOCIATE_AC else A_ASSOCIATE_RJ()
            answer.decode(encoded)
            if isinstance(answer, A_ASSOCIATE_RJ):
                raise self._peer.rejection(answer.reason_str)
            agreed = {
                item.context_id: item.transfer_syntax
                for item in answer.presentation_context
                if item.result == 0
            }
            user = answer.user_information
            self._wire.peer_max_pdu_bytes = (user and user.maximum_length) or 0
        except DeliveryError:
            raise
        except Exception as error:  # pynetdicom's decoders raise whatever they meet.
            raise self._peer.unreachable() from error
        return [key for key, (_, syntax) in self._offers.items() if agreed.get(key) == syntax]

    def _ask(self, context_id: int, field: int, sop_uid: str = "", data_set: bytes = b"") -> int:
        self._message_id = self._message_id % 0xFFFF + 1
        sop_class = self._offers[context_id][0]
        request = Request(field, self._message_id, bool(data_set), sop_class, sop_uid)
        try:
            self._wire.write_command(context_id, request.encode())
            self._wire.write_data_set(context_id, data_set)
            if not (response := self._wire.read_command()):
                raise WireError("the peer released the association")
            return request.status_in(response[1])
        except WireError as error:
            self._failure = DeliveryError(f"the peer did not answer: {error}")
            raise self._failure from error


def check_stored(status: int) -> None:
    """Only success or a warning means that the peer has the object (PS3.4 B.2.3)."""
    if code_to_category(status) not in ("Success", "Warning"):
        # The peer's Error Comment is left out: it may quote the patient.
        meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "Failure"))[1]
        kind = DeliveryError if status >> 8 == 0xA7 else RefusedError
        raise kind(f"the peer answered {status:04X}: {meaning}")


def _connect(peer: Peer) -> socket.socket:
    try:
        connection = socket.create_connection((peer.host, peer.port), CONNECT_TIMEOUT_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(ANSWER_TIMEOUT_S)
        if peer.tls:
            return peer.tls.context().wrap_socket(connection, server_hostname=peer.host)
    except socket.gaierror as error:
        raise peer.not_found(error) from error
    except OSError as error:
        raise peer.unreachable() from error
    return connection
