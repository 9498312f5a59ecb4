"""The base of every table, and its column types."""

from datetime import UTC, datetime
from enum import StrEnum
from functools import cache
from typing import Annotated, Any

from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    Dialect,
    Enum,
    ForeignKey,
    MetaData,
    TypeDecorator,
    insert,
)
from sqlalchemy.orm import DeclarativeBase, MappedColumn, mapped_column

from condyle_models.finding import Finding

Id = Annotated[int, mapped_column(primary_key=True)]

# SQLite would otherwise give a deleted row's id to the next one, and clients remember ids.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class Moment(TypeDecorator[datetime]):
    """Stored as UTC without a zone, which is all that SQLite can keep."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class FindingJson(TypeDecorator[Finding]):
    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Finding | None, dialect: Dialect) -> Any:
        return value and value.model_dump(mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> Finding | None:
        return Finding.model_validate(value) if value else None


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        datetime: Moment,
        Finding: FindingJson,
        StrEnum: Enum(
            StrEnum, native_enum=False, length=16, values_callable=lambda e: [m.value for m in e]
        ),
    }


def insert_row(connection: Connection, row: Base) -> int:
    """Its id. A session would take four times as long, which counts for each slice of a series."""
    values = {key: value for key, value in vars(row).items() if not key.startswith("_")}
    key = connection.execute(_insert(type(row)), values).inserted_primary_key
    assert key
    return int(key[0])


_insert = cache(insert)


def belongs_to(table: str, *, primary_key: bool = False) -> MappedColumn[Any]:
    """A reference to the row that this one is deleted with."""
    return mapped_column(
        ForeignKey(f"{table}.id", ondelete="CASCADE"), index=True, primary_key=primary_key
    )
