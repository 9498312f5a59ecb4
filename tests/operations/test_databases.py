from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from condyle.delivery.courier import Round
from condyle.modality.pacs import SmallPacs
from condyle.site import Site
from condyle.store.schema import metadata
from condyle.store.tables import Instance, Job, Study
from condyle_models.errors import CondyleError
from tests.support.sites import finding, open_site, pacs_at, receive, record, rows, small_film


def test_the_migrations_match_the_tables(new_site):
    with new_site().database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_one_image_sent_to_several_services_at_once_is_stored_once(new_site):
    site, film = new_site(), small_film()
    services = [Site.open(site.settings, migrate=False) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(receive, services, [film.copy() for _ in services]))
    assert len(rows(site, Instance)) == len(rows(site, Job)) == 1


def test_a_snapshot_does_not_see_later_writes(new_site):
    site, count = new_site(), select(func.count(Study.id))
    with site.database.snapshot() as connection:
        assert connection.scalar(count) == 0
        receive(site, small_film())
        assert connection.scalar(count) == 0


def test_one_courier_at_a_time_serves_a_destination(tmp_path, postgres):
    with SmallPacs() as pacs:
        settings = {"database_url": postgres.new_database(), "destinations": [pacs_at(pacs.port)]}
        site = open_site(tmp_path, **settings)
        record(site, small_film(), finding("implant", "Depuy"))
        courier = Round(site, site.settings.destinations[0])
        with Site.open(site.settings).database.alone_at("courier pacs"):
            assert courier() is None
            assert pacs.received == []
        courier()
        assert len(pacs.received) == 2


def test_a_refused_login_is_explained_without_the_password(tmp_path, postgres):
    url = postgres.new_database().replace("condyle@", "nobody:hunter2@")
    with pytest.raises(CondyleError, match='role "nobody" does not exist') as refusal:
        open_site(tmp_path, database_url=url)
    assert "hunter2" not in str(refusal.value)
