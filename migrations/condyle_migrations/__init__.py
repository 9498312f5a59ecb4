"""Alembic migrations of the Condyle database."""
