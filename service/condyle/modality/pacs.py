"""A small receiving PACS that keeps what it is sent in memory."""

from typing import Self

from pydicom import Dataset
from pynetdicom import AE, evt

from condyle.delivery.caller import SENT_CLASSES


class SmallPacs:
    def __init__(self, port: int = 0) -> None:
        self.received: list[Dataset] = []
        self.port = port
        self._entity = AE("DEMO_PACS")
        self._entity.maximum_pdu_size = 0
        for sop_class in (*SENT_CLASSES, "1.2.840.10008.1.1"):
            self._entity.add_supported_context(sop_class)

    def __enter__(self) -> Self:
        server = self._entity.start_server(
            ("127.0.0.1", self.port), block=False, evt_handlers=[(evt.EVT_C_STORE, self.store)]
        )
        assert server
        self.port = server.server_address[1]
        return self

    def __exit__(self, *_: object) -> None:
        self._entity.shutdown()

    def store(self, event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        self.received.append(dataset)
        return 0
