"""Serving C-ECHO and C-STORE on an accepted association (PS3.7 9.1)."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from pydicom import uid
from pynetdicom.pdu import A_RELEASE_RP
from sqlalchemy.exc import SQLAlchemyError

from condyle.dimse.packing import C_ECHO, C_STORE, Request, file_header
from condyle.dimse.wire import Wire, WireError
from condyle.receive import scheduling
from condyle.receive.intake import Outcome, take_in
from condyle.receive.negotiation import Proposal
from condyle.receive.status import ObjectRefusedError, StoreStatus
from condyle.site import Site
from condyle.store.tables import Queue
from condyle_models.imaging.kinds import KINDS


class Association:
    def __init__(self, site: Site, wire: Wire, proposal: Proposal) -> None:
        self._site, self._wire, self._proposal = site, wire, proposal
        self._slices: Counter[int] = Counter()
        self._last_slice: dict[int, int] = {}

    def serve(self) -> None:
        """Accept, and answer until the peer releases."""
        self._wire.peer_max_pdu_bytes = self._proposal.max_pdu_bytes
        self._wire.write(self._proposal.acceptance)
        while message := self._wire.read_command():
            context_id, command = message
            if context_id not in self._proposal.syntaxes:
                raise WireError("a message uses a presentation context that was not accepted")
            response = self._answer(Request.decode(command), self._proposal.syntaxes[context_id])
            self._wire.write_command(context_id, response)
        self._wire.write(A_RELEASE_RP().encode())
        # A sender that opens an association for each slice tells nothing by releasing it.
        if last := [self._last_slice[study] for study, count in self._slices.items() if count > 1]:
            with suppress(SQLAlchemyError):  # The quiet period starts the job all the same.
                scheduling.hasten(self._site, last)

    def _answer(self, request: Request, syntax: uid.UID) -> bytes:
        status, comment = StoreStatus.SUCCESS, ""
        pieces = self._wire.read_data_set() if request.has_data_set else iter(())
        try:
            if request.field == C_STORE and request.sop_class_uid in KINDS:
                self._store(request, syntax, pieces)
            elif request.field == C_STORE:
                self._site.metrics.objects.labels(Outcome.IGNORED).inc()
            elif request.field != C_ECHO:
                status = StoreStatus.UNRECOGNISED_OPERATION
        except ObjectRefusedError as refusal:
            status, comment = refusal.status, str(refusal)
        deque(pieces, maxlen=0)  # The answer is due only when the whole message has been read.
        return request.response(status.value, comment)

    def _store(self, request: Request, syntax: uid.UID, pieces: Iterator[memoryview]) -> None:
        if KINDS[request.sop_class_uid] == "radiograph":
            self._site.right_of_way.claim()
        else:
            self._site.right_of_way.give_way()
        chunks: Iterator[bytes | memoryview] = chain([_file_header(request, syntax)], pieces)
        instance = take_in(self._site, chunks, self._proposal.sender).instance
        if instance and instance.queue is Queue.MR and not instance.aside:
            self._slices[instance.study_id] += 1
            self._last_slice[instance.study_id] = instance.id


def _file_header(request: Request, syntax: uid.UID) -> bytes:
    """The data set itself is stored as it came."""
    if not request.sop_uid:
        raise ObjectRefusedError(StoreStatus.INVALID_INSTANCE, "AffectedSOPInstanceUID is empty")
    return file_header(request.sop_class_uid, request.sop_uid, syntax)
