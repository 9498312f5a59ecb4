import pytest

from tests.support.servers import Redis
from tests.support.sites import open_site


@pytest.fixture(params=["sqlite", "postgresql"])
def new_site(request, tmp_path):
    """`new_site(**settings)` opens an empty installation, on each kind of database in turn."""
    opened = []

    def new(**settings):
        if request.param == "postgresql":
            settings["database_url"] = request.getfixturevalue("postgres").new_database()
        opened.append(open_site(tmp_path / f"site{len(opened)}", **settings))
        return opened[-1]

    yield new
    for site in opened:
        site.database.engine.dispose()


@pytest.fixture
def redis():
    with Redis() as server:
        yield server
