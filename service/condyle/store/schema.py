"""Every table, for the migrations to be compared with."""

from condyle.store import accounts, audit, feedback, opinions, tables, tallies, tokens
from condyle.store.columns import Base

__all__ = ["accounts", "audit", "feedback", "metadata", "opinions", "tables", "tallies", "tokens"]

metadata = Base.metadata
