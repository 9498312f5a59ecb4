"""Copying every table from one database to another, of the same kind or not."""

from sqlalchemy import Connection, delete, func, insert, select

from condyle.store.database import Database
from condyle.store.schema import metadata

_BATCH = 500


def copy_tables(source: Connection, target: Connection) -> None:
    """Replace the target's rows. In the order of their ids, a row follows those it refers to."""
    for table in reversed(metadata.sorted_tables):
        target.execute(delete(table))
    for table in metadata.sorted_tables:
        query = select(table).order_by(*table.primary_key).execution_options(yield_per=_BATCH)
        for rows in source.execute(query).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
        if target.dialect.name == "postgresql" and (ids := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, ids.name)
            target.execute(select(func.setval(sequence, func.max(ids))))


def is_empty(database: Database) -> bool:
    with database.read() as session:
        return not any(session.execute(select(t).limit(1)).first() for t in metadata.sorted_tables)
