"""C-STORE statuses (PS3.4 B.2.3, PS3.7 C.5)."""

from enum import IntEnum


class StoreStatus(IntEnum):
    SUCCESS = 0x0000
    NOT_ASKED_FOR = 0x0110
    INVALID_INSTANCE = 0x0117
    UNRECOGNISED_OPERATION = 0x0211
    OUT_OF_RESOURCES = 0xA700
    CANNOT_UNDERSTAND = 0xC000
    PAST_LIMIT = 0xC001
    SYNTAX_NOT_SUPPORTED = 0xC122


class ObjectRefusedError(Exception):
    """The sender must keep the object. The message fits an Error Comment and names no patient."""

    def __init__(self, status: StoreStatus, reason: str) -> None:
        super().__init__(reason[:64])
        self.status = status
