"""Every table, for the migrations to be compared with."""

from condyle.store import audit, tables, tokens
from condyle.store.columns import Base

__all__ = ["audit", "metadata", "tables", "tokens"]

metadata = Base.metadata
