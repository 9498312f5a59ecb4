"""Retrieving images by C-GET, or by C-MOVE to a listener of its own (PS3.4 C.4.2, C.4.3)."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import cast

from pydicom import Dataset, uid
from pynetdicom import AE, build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.presentation import PresentationContext
from pynetdicom.status import QR_MOVE_SERVICE_CLASS_STATUS

from condyle.delivery.destination import DeliveryError
from condyle.delivery.peer import Peer
from condyle.fetch.association import associate
from condyle.fetch.keepers import Keeper
from condyle.fetch.query import FIND, Series, ask, identifier
from condyle.receive.status import ObjectRefusedError, StoreStatus
from condyle.section import ServerTls
from condyle_models.errors import CondyleError
from condyle_models.imaging.kinds import KINDS
from condyle_models.imaging.pixels import TRANSFER_SYNTAXES

MOVE = uid.UID("1.2.840.10008.5.1.4.1.2.2.2")
GET = uid.UID("1.2.840.10008.5.1.4.1.2.2.3")
_RECALL_TIMEOUT_S = 600  # An archive may have to bring a study back from slow storage.
_UIDS_PER_REQUEST = 200
_MOVE_DESTINATION_UNKNOWN = 0xA801


@dataclass(frozen=True)
class MoveListener:
    """Where the PACS knows Condyle's fetching to be."""

    ae_title: str
    port: int
    tls: ServerTls | None = None


@dataclass
class Tally:
    """Counts of images. `failures` are by their reason."""

    fetched: int = 0
    known: int = 0
    failures: Counter[str] = field(default_factory=Counter)


class Retriever:
    association: Association

    def __init__(self, keeper: Keeper, listener: MoveListener | None = None) -> None:
        self.tally = Tally()
        self._keeper, self._listener = keeper, listener
        self._awaited: dict[str, Series] = {}
        self._out_of_resources: ObjectRefusedError | None = None

    @contextmanager
    def connected(self, pacs: Peer, own_ae_title: str) -> Iterator[None]:
        listener, handlers = self._listener, [(evt.EVT_C_STORE, self._on_store)]
        contexts = [build_context(FIND), build_context(MOVE if listener else GET)]
        roles = [] if listener else [build_role(sop_class, scp_role=True) for sop_class in KINDS]
        contexts += [] if listener else _storage_contexts()
        with ExitStack() as stack:
            self.association = association = stack.enter_context(
                associate(pacs, own_ae_title, contexts, ext_neg=roles, evt_handlers=handlers)
            )
            association.dimse_timeout = association.network_timeout = _RECALL_TIMEOUT_S
            accepted = {context.abstract_syntax for context in association.accepted_contexts}
            if FIND not in accepted or (listener and MOVE not in accepted):
                raise DeliveryError(f"{pacs.ae_title} does not offer query and retrieve")
            if not listener and GET not in accepted:
                raise DeliveryError(f"{pacs.ae_title} does not offer C-GET: use --move-port")
            if listener:
                stack.callback(self._listen(listener).shutdown)
            yield

    def fetch(self, series: Series) -> None:
        """Retrieve what the keeper lacks."""
        try:
            known = self._keeper.known(series)
        except ObjectRefusedError as refusal:
            self.tally.failures[str(refusal)] += len(series.image_uids)
            return
        missing = [image_uid for image_uid in series.image_uids if image_uid not in known]
        self.tally.known += len(series.image_uids) - len(missing)
        keys = {"StudyInstanceUID": series.study_uid, "SeriesInstanceUID": series.uid}
        if missing and series.whole and len(missing) == len(series.image_uids):
            self._retrieve(identifier("SERIES", **keys), dict.fromkeys(missing, series))
            return
        for start in range(0, len(missing), _UIDS_PER_REQUEST):
            batch = missing[start : start + _UIDS_PER_REQUEST]
            request = identifier("IMAGE", **keys, SOPInstanceUID="\\".join(batch))
            self._retrieve(request, dict.fromkeys(batch, series))

    def _retrieve(self, request: Dataset, awaited: dict[str, Series]) -> None:
        self._awaited = awaited
        if self._listener:
            code, _ = ask(self.association.send_c_move, request, self._listener.ae_title, MOVE)
        else:
            code, _ = ask(self.association.send_c_get, request, GET)
        if self._out_of_resources:
            raise CondyleError(str(self._out_of_resources))
        if self._listener and code == _MOVE_DESTINATION_UNKNOWN:
            raise DeliveryError(f"the PACS does not know the AE title {self._listener.ae_title}")
        if awaited:
            meaning = QR_MOVE_SERVICE_CLASS_STATUS.get(code, ("", ""))[1]
            reason = f"the PACS did not send them (status {code:04X} {meaning}".strip() + ")"
            self.tally.failures[reason] += len(awaited)

    def _on_store(self, event: evt.Event) -> int:
        """Only what was asked for is taken, whoever sends it."""
        image_uid = str(cast(C_STORE, event.request).AffectedSOPInstanceUID)
        if (series := self._awaited.get(image_uid)) is None:
            return StoreStatus.NOT_ASKED_FOR.value
        status = StoreStatus.SUCCESS
        try:
            self._keeper.keep(series, image_uid, event.encoded_dataset())
            self.tally.fetched += 1
        except ObjectRefusedError as refusal:
            status = refusal.status
            self.tally.failures[str(refusal)] += 1
            if status is StoreStatus.OUT_OF_RESOURCES:
                self._out_of_resources = refusal
        del self._awaited[image_uid]
        return status.value

    def _listen(self, listener: MoveListener) -> AE:
        """On the one address from which the PACS was reached."""
        entity = AE(listener.ae_title)
        entity.maximum_pdu_size = 0
        for sop_class in KINDS:
            entity.add_supported_context(sop_class, TRANSFER_SYNTAXES)
        link = self.association.dul.socket
        assert link
        assert link.socket
        host = link.socket.getsockname()[0]
        try:
            entity.start_server(
                (host, listener.port),
                block=False,
                ssl_context=listener.tls.context() if listener.tls else None,
                evt_handlers=[(evt.EVT_C_STORE, self._on_store)],
            )
        except OSError as error:
            raise CondyleError(
                f"cannot listen on {host}:{listener.port}: {error.strerror}"
            ) from error
        return entity


def _storage_contexts() -> list[PresentationContext]:
    """A context for each compressed syntax, so that the PACS can send an image as it holds it.

    The uncompressed ones share a context, since an association has room for only 128. For
    photographs, so do all compressed ones but baseline JPEG.
    """
    compressed = [syntax for syntax in TRANSFER_SYNTAXES if uid.UID(syntax).is_compressed]
    plain = [syntax for syntax in TRANSFER_SYNTAXES if syntax not in compressed]
    offers = [plain, *([syntax] for syntax in compressed)]
    baseline: str = uid.JPEGBaseline8Bit
    fewer = [plain, [baseline], [syntax for syntax in compressed if syntax != baseline]]
    return [
        build_context(sop_class, offer)
        for sop_class, kind in KINDS.items()
        for offer in (fewer if kind == "photograph" else offers)
    ]
