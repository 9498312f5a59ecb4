"""While a patient waits on the table, the rest of this process's work stands back.

Threads share one interpreter, so the operating system's priorities cannot do this.
"""

import threading
import time
from collections.abc import Callable

LONGEST_S = 0.25


class RightOfWay:
    """Each hold is followed by as long without one, so that other work keeps half of the time."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._changed = clock, threading.Condition()
        self._from_s = self._until_s = clock()

    def claim(self) -> None:
        """A radiograph has begun to arrive."""
        with self._changed:
            now_s = self._clock()
            if now_s - self._until_s >= self._until_s - self._from_s:
                self._from_s, self._until_s = now_s, now_s + LONGEST_S

    def release(self) -> None:
        """Its alert has left."""
        with self._changed:
            self._until_s = min(self._until_s, self._clock())
            self._changed.notify_all()

    def left_s(self) -> float:
        return max(0, self._until_s - self._clock())

    def give_way(self) -> None:
        with self._changed:
            if left_s := self.left_s():
                self._changed.wait(left_s)
