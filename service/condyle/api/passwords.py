"""Local passwords, and the throttle on guessing them."""

import math
import threading
from collections import deque
from datetime import datetime, timedelta
from functools import cache
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from fastapi import HTTPException, status
from pydantic import StringConstraints

NewPassword = Annotated[str, StringConstraints(min_length=12, max_length=200)]

_HASHER = PasswordHasher()
# A hash takes 64 MiB and a core, in the process that also receives the images.
_ONE_AT_A_TIME = threading.Lock()

_PERIOD = timedelta(minutes=5)
_MOST_FOR_A_NAME = 5
_MOST_FROM_AN_ADDRESS = 30


def hash_password(password: str) -> str:
    with _ONE_AT_A_TIME:
        return _HASHER.hash(password)


def matches(stored: str | None, password: str) -> bool:
    """Takes as long without a stored hash, so that the time does not tell who has an account."""
    against = stored or _decoy()
    try:
        with _ONE_AT_A_TIME:
            return _HASHER.verify(against, password) and stored is not None
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return hash_password("")


class Throttle:
    """An attempt counts from its start, so that many at once cannot pass together."""

    def __init__(self) -> None:
        self._attempts: deque[tuple[datetime, str, str]] = deque()
        self._lock = threading.Lock()

    def attempt(self, name: str, address: str, now: datetime) -> None:
        with self._lock:
            while self._attempts and self._attempts[0][0] <= now - _PERIOD:
                self._attempts.popleft()
            by_name = [at for at, other, _ in self._attempts if other == name]
            by_address = [at for at, _, other in self._attempts if other == address]
            for times, most in ((by_name, _MOST_FOR_A_NAME), (by_address, _MOST_FROM_AN_ADDRESS)):
                if len(times) >= most:
                    wait_s = math.ceil((times[0] + _PERIOD - now).total_seconds())
                    raise HTTPException(
                        status.HTTP_429_TOO_MANY_REQUESTS,
                        f"too many attempts: try again in {math.ceil(wait_s / 60)} min",
                        {"Retry-After": str(wait_s)},
                    )
            self._attempts.append((now, name, address))

    def forgive(self, name: str) -> None:
        with self._lock:
            self._attempts = deque(attempt for attempt in self._attempts if attempt[1] != name)
