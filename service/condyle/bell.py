"""Wake-up calls. They carry nothing: whoever wakes reads the database, which is the truth."""

from collections import defaultdict
from collections.abc import Callable
from enum import StrEnum
from typing import Self


class Topic(StrEnum):
    JOBS = "jobs"
    RESULTS = "results"
    DELIVERIES = "deliveries"


class Bell:
    """Reaches the listeners in this process. They are called on the ringer's thread."""

    def __init__(self) -> None:
        self._listeners: defaultdict[Topic, list[Callable[[], object]]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    @property
    def connected(self) -> bool:
        return True

    def listen(self, topic: Topic, listener: Callable[[], object]) -> None:
        self._listeners[topic].append(listener)

    def ring(self, topic: Topic) -> None:
        for listener in self._listeners[topic]:
            listener()
