"""Transactions on SQLite or PostgreSQL.

On both there is one writer at a time. That makes every check-then-write safe, and makes ids
appear in the order of their commits, which the event stream relies on.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from condyle_models.errors import CondyleError

_BEGIN_WRITING = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": f"SELECT pg_advisory_xact_lock({int.from_bytes(b'condyle')})",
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
        sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url if sqlite else url.set(drivername="postgresql+psycopg"),
            hide_parameters=True,
            pool_pre_ping=not sqlite,
            max_overflow=30,
        )
        if sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        # Threads queue here, where the turn passes at once; SQLite would have them sleep and retry.
        self._turn = threading.Lock()

    def read(self) -> Session:
        """A session to use in a `with` block. What it has loaded stays readable afterwards."""
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that is on the disk when the block ends."""
        with self._turn, self.read() as session, session.begin():
            session.connection().exec_driver_sql(self._begin_writing)
            yield session

    def migrate(self) -> None:
        from alembic import command, config, util

        alembic = config.Config()
        alembic.set_main_option("script_location", "condyle_migrations:.")
        try:
            with self.write() as session:
                alembic.attributes["connection"] = session.connection()
                command.upgrade(alembic, "head")
        except DBAPIError as error:
            raise CondyleError(f"cannot open the database: {error.orig}") from error
        except util.CommandError as error:
            raise CondyleError(f"the database is from a later Condyle: {error}") from error


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `write` begins transactions; the driver must not.
    # FULL syncs at each commit. secure_delete overwrites a patient's rows when they are erased.
    for pragma in (
        "busy_timeout=30000",
        "journal_mode=WAL",
        "synchronous=FULL",
        "foreign_keys=ON",
        "secure_delete=ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
