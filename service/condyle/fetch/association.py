"""An association for query and retrieve, which pynetdicom runs."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext

from condyle.delivery.destination import ANSWER_TIMEOUT_S, CONNECT_TIMEOUT_S
from condyle.delivery.peer import Peer
from condyle.dimse.wire import MAX_PDU_BYTES
from condyle.reports.identity import IMPLEMENTATION_UID


@contextmanager
def associate(
    peer: Peer, own_ae_title: str, contexts: Sequence[PresentationContext], **options: Any
) -> Iterator[Association]:
    """`options` go to pynetdicom's `AE.associate`."""
    entity = AE(own_ae_title)
    entity.implementation_class_uid = IMPLEMENTATION_UID
    entity.connection_timeout = CONNECT_TIMEOUT_S
    entity.acse_timeout = entity.dimse_timeout = ANSWER_TIMEOUT_S
    handlers = [(evt.EVT_CONN_OPEN, _tune), *options.pop("evt_handlers", ())]
    try:
        association = entity.associate(
            peer.host,
            peer.port,
            list(contexts),
            peer.ae_title,
            max_pdu=MAX_PDU_BYTES,
            tls_args=(peer.tls.context(), peer.host) if peer.tls else None,
            evt_handlers=handlers,
            **options,
        )
    except OSError as error:
        raise peer.not_found(error) from error
    if association.is_rejected:
        assert association.acceptor.primitive
        raise peer.rejection(association.acceptor.primitive.reason_str)
    if association.rejected_contexts and not association.accepted_contexts:
        raise peer.refusal_of_all()
    if not association.is_established:
        raise peer.unreachable()
    _keep_answers_for_the_caller(association)
    try:
        yield association
    except KeyboardInterrupt:
        association.abort()  # A release would wait for the operation in progress.
        raise
    finally:
        association.release()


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
