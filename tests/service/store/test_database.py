import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from condyle.store.schema import metadata
from condyle_migrations import NEWEST_REVISION
from condyle_models.errors import CondyleError


def test_the_migrations_match_the_tables(site):
    with site.database.engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == NEWEST_REVISION


def test_a_database_from_a_later_release_is_left_alone(site):
    with site.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CondyleError, match="later Condyle"):
        site.database.migrate()
