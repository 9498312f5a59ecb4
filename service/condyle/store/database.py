"""Transactions on SQLite or PostgreSQL.

On both there is one writer at a time. That makes every check-then-write safe, and makes ids
appear in the order of their commits, which the event stream relies on.
"""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from condyle_migrations import NEWEST_REVISION
from condyle_models.errors import CondyleError

_REVISION = text("SELECT version_num FROM alembic_version")
# PostgreSQL ends the session of a holder that has frozen or lost its network, freeing its lock.
_LOSE_WHEN_IDLE = "set_config('idle_in_transaction_session_timeout', '{}', true)"
_TRY_TO_LOCK = text(
    f"SELECT pg_try_advisory_xact_lock(hashtext(:duty)), {_LOSE_WHEN_IDLE.format('2min')}"
)
_BEGIN_WRITING = {
    "sqlite": "BEGIN IMMEDIATE",
    # A writer must see what was committed while it waited for its turn.
    "postgresql": "BEGIN ISOLATION LEVEL READ COMMITTED; "
    f"SELECT pg_advisory_xact_lock({int.from_bytes(b'condyle')}), " + _LOSE_WHEN_IDLE.format("30s"),
}
_BEGIN_SNAPSHOT = {
    "sqlite": "BEGIN",
    "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ",
}
_POSTGRESQL = {
    # As on SQLite, only this class begins transactions. One around each read would add two round
    # trips, and its rollback would make psycopg forget its prepared statements.
    "isolation_level": "AUTOCOMMIT",
    "pool_pre_ping": True,
    # libpq would otherwise wait for many minutes on a host that has vanished.
    "connect_args": {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000},
}


class Database:
    def __init__(self, location: str | Path) -> None:
        """Take a database URL, or the path of an SQLite file."""
        try:
            file = isinstance(location, Path)
            url = URL.create("sqlite", database=str(location)) if file else make_url(str(location))
            self._begin_writing = _BEGIN_WRITING[url.get_backend_name()]
        except (ArgumentError, KeyError, ValueError) as error:
            raise CondyleError("database_url must be a postgresql:// or sqlite:// URL") from error
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url if self.is_sqlite else url.set(drivername="postgresql+psycopg"),
            hide_parameters=True,
            max_overflow=30,
            **({} if self.is_sqlite else _POSTGRESQL),
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        # Writers queue at these, where the turn passes at once. SQLite would have them sleep and
        # retry, and a stream of MR slices would keep a room's result waiting.
        self._turn = threading.Lock()
        self._folder = Path(url.database or "").parent if self.is_sqlite else None

    def read(self) -> Session:
        """A session to use in a `with` block. What it has loaded stays readable afterwards."""
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A session in a `transaction`."""
        with (
            self.transaction() as connection,
            Session(connection, expire_on_commit=False) as session,
        ):
            yield session
            session.flush()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """It is on the disk when the block ends."""
        among_processes = _locked(self._folder) if self._folder else nullcontext()
        with self._turn, self.engine.connect() as connection, among_processes, connection.begin():
            connection.exec_driver_sql(self._begin_writing)
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every table as it was at one moment. Writers go on meanwhile."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql(_BEGIN_SNAPSHOT[self.engine.name])
            yield connection

    @contextmanager
    def alone_at(self, duty: str) -> Iterator[bool]:
        """Whether no other process is at this duty. One that dies gives it up at once."""
        if self.is_sqlite:  # Only one service runs on it.
            yield True
            return
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield bool(connection.scalar(_TRY_TO_LOCK, {"duty": duty}))

    def forget_deleted_rows(self) -> None:
        """Empty SQLite's log, which still holds their pages. PostgreSQL reuses them in time."""
        if self.is_sqlite:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def migrate(self) -> None:
        try:
            with self.transaction() as connection:
                made = inspect(connection).has_table("alembic_version")
                if not made or connection.scalar(_REVISION) != NEWEST_REVISION:
                    _upgrade(connection)
        except DBAPIError as error:
            raise CondyleError(f"cannot open the database: {error.orig}") from error
        except OSError as error:
            raise CondyleError(f"cannot open the database: {error.strerror}") from error


def _upgrade(connection: Connection) -> None:
    from alembic import command, config, util  # A third of a short command's time.

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", "condyle_migrations:.")
    try:
        command.upgrade(alembic, "head")
    except util.CommandError as error:
        raise CondyleError(f"the database is from a later Condyle: {error}") from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `transaction` begins transactions; the driver must not.
    # FULL syncs at each commit. secure_delete overwrites a patient's rows when they are erased.
    for pragma in (
        "busy_timeout=30000",
        "journal_mode=WAL",
        "synchronous=FULL",
        "foreign_keys=ON",
        "secure_delete=ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
