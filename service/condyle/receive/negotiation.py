"""Answering an A-ASSOCIATE-RQ (PS3.8 7.1.1)."""

from dataclasses import dataclass
from enum import Enum

from pydicom import uid
from pynetdicom import build_context
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RJ, A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import A_ASSOCIATE
from pynetdicom.presentation import PresentationContext, negotiate_as_acceptor
from pynetdicom.service_class import StorageServiceClass, VerificationServiceClass
from pynetdicom.sop_class import uid_to_service_class

from condyle.dimse.wire import MAX_PDU_BYTES, WireError
from condyle.reports.identity import IMPLEMENTATION_UID
from condyle_models.imaging.kinds import KINDS
from condyle_models.imaging.pixels import TRANSFER_SYNTAXES


class Rejection(Enum):
    """Result, source and reason of an A-ASSOCIATE-RJ (PS3.8 table 9-21)."""

    UNKNOWN_SENDER = (1, 1, 3)
    TOO_MANY = (2, 3, 2)

    def encode(self) -> bytes:
        pdu = A_ASSOCIATE_RJ()
        pdu.result, pdu.source, pdu.reason_diagnostic = self.value
        return pdu.encode()


@dataclass(frozen=True)
class Proposal:
    """A request, with what Condyle would agree to: a transfer syntax for each context id."""

    sender: str
    max_pdu_bytes: int
    syntaxes: dict[int, uid.UID]
    acceptance: bytes


def consider(encoded: bytes) -> Proposal:
    try:
        pdu = A_ASSOCIATE_RQ()
        pdu.decode(encoded)
        request = pdu.to_primitive()
        proposed = request.presentation_context_definition_list
        contexts, _ = negotiate_as_acceptor(proposed, _supported(proposed))
        return Proposal(
            sender=request.calling_ae_title.strip(),
            max_pdu_bytes=request.maximum_length_received or 0,
            syntaxes={c.context_id or 0: c.transfer_syntax[0] for c in contexts if c.result == 0},
            acceptance=_acceptance(request, contexts),
        )
    except Exception as error:  # pynetdicom's decoders raise whatever they meet.
        raise WireError("the association request is malformed") from error


def _supported(proposed: list[PresentationContext]) -> list[PresentationContext]:
    """What is analysed must come in a syntax that decodes. Anything else stored may come in any.

    A refusal would jam the queue of a modality that sends everything it makes.
    """
    offered: dict[uid.UID, list[str]] = {}
    for context in proposed:
        assert context.abstract_syntax
        offered.setdefault(context.abstract_syntax, []).extend(context.transfer_syntax)
    return [
        build_context(sop_class, [s for s in TRANSFER_SYNTAXES if s in syntaxes])
        if sop_class in KINDS
        else build_context(sop_class, syntaxes)
        for sop_class, syntaxes in offered.items()
        if _is_served(sop_class, syntaxes)
    ]


def _is_served(sop_class: uid.UID, syntaxes: list[str]) -> bool:
    if sop_class in KINDS:
        return any(syntax in TRANSFER_SYNTAXES for syntax in syntaxes)
    service = uid_to_service_class(sop_class)
    retired_storage = sop_class.startswith("1.2.840.10008.5.1.4.1.1.") and sop_class.is_retired
    served = issubclass(service, StorageServiceClass | VerificationServiceClass)
    return served or retired_storage or sop_class.is_private


def _acceptance(request: A_ASSOCIATE, contexts: list[PresentationContext]) -> bytes:
    answer = A_ASSOCIATE()
    answer.application_context_name = request.application_context_name
    answer.calling_ae_title = request.calling_ae_title
    answer.called_ae_title = request.called_ae_title
    answer.result = 0
    answer.presentation_context_definition_results_list = contexts
    answer.maximum_length_received = MAX_PDU_BYTES
    answer.implementation_class_uid = IMPLEMENTATION_UID
    return A_ASSOCIATE_AC(answer).encode()
