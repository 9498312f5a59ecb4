"""A background thread that works whenever it is woken, and outlives its own errors."""

import threading
from collections.abc import Callable
from typing import Self

from condyle.logs import log


class Loop:
    """Calls `turn`, which returns the seconds until it next has work, or None if it knows of none.

    It also turns every `patience_s`, since another process may have written work without a ring.
    """

    def __init__(self, name: str, turn: Callable[[], float | None], patience_s: float = 2) -> None:
        self._turn, self._patience_s = turn, patience_s
        self._woken = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        while True:
            self._woken.clear()
            if self._stopping:
                return
            try:
                wait_s = self._turn()
            except Exception:  # noqa: BLE001  The database may be back by the next turn.
                log.exception("turn_failed", loop=self._thread.name)
                wait_s = None
            self._woken.wait(self._patience_s if wait_s is None else min(wait_s, self._patience_s))
