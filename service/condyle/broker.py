"""Redis, which in the scaled form carries wake-up calls. Nothing in it has to be kept."""

import threading
from contextlib import ExitStack, suppress
from typing import Self
from uuid import uuid4

from pydantic import SecretStr
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from condyle.bell import Bell, Topic
from condyle.logs import log
from condyle.loop import Loop
from condyle_models.errors import CondyleError

# A caller that gets no answer gives up soon, and tries again at its next turn.
SOCKET_OPTIONS = {"socket_timeout": 5, "socket_connect_timeout": 2, "socket_keepalive": True}

_CHANNEL = "condyle.bell"
_LISTEN_S = 0.5


def connect(url: SecretStr) -> Redis:
    try:
        return Redis.from_url(
            url.get_secret_value(),
            retry=Retry(NoBackoff(), 1),
            health_check_interval=5,
            decode_responses=True,
            **SOCKET_OPTIONS,
        )
    except ValueError as error:  # Its text may quote a part of the password.
        raise CondyleError("broker_url is not a valid URL: percent-encode its password") from error


class RedisBell(Bell):
    """While it is entered, rings also pass between processes. A ringer never waits for Redis."""

    def __init__(self, url: SecretStr) -> None:
        super().__init__()
        self._redis, self._name = connect(url), uuid4().hex
        self._subscription = self._redis.pubsub(ignore_subscribe_messages=True)
        self._connected: bool | None = None
        self._unsent = {topic: threading.Event() for topic in Topic}
        self._sender = Loop("bell sender", self._send)
        self._threads = ExitStack()

    def __enter__(self) -> Self:
        self._threads.callback(self._subscription.close)
        self._threads.enter_context(self._sender)
        self._threads.enter_context(Loop("bell receiver", self._receive, patience_s=1))
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.close()

    @property
    def connected(self) -> bool:
        return bool(self._connected)

    def ring(self, topic: Topic) -> None:
        super().ring(topic)
        self._unsent[topic].set()
        self._sender.wake()

    def _send(self) -> None:
        for topic, unsent in self._unsent.items():
            if unsent.is_set():
                unsent.clear()
                with suppress(RedisError):  # Listeners also look for themselves, every 2 s.
                    self._redis.publish(_CHANNEL, f"{topic} {self._name}")

    def _receive(self) -> float | None:
        try:
            if not self._connected:
                self._subscription.subscribe(_CHANNEL)
            message = self._subscription.get_message(timeout=_LISTEN_S)
        except RedisError as error:
            if self._connected is not False:
                log.error("broker_away", error=type(error).__name__)
            self._connected = False
            self._subscription.reset()
            return None
        if not self._connected:
            self._connected = True
            log.info("broker_connected")
            for missed in Topic:
                super().ring(missed)
        if message:
            topic, ringer = message["data"].split()
            if ringer != self._name:
                super().ring(Topic(topic))
        return 0
