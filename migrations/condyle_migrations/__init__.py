"""Alembic migrations of the Condyle database."""

NEWEST_REVISION = "0001"
