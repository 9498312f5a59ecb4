from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from condyle.api.app import create_app
from condyle.store import tokens
from tests.support.servers import Postgres
from tests.support.sites import open_site


class Clock:
    def __init__(self):
        self.ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self.ahead


class Api:
    """The application inside the test's process, with a clock that the test can move."""

    def __init__(self, site):
        self.clock = Clock()
        self.site = replace(site, now=self.clock)
        self.app = create_app(self.site)
        self.admin = self.client("admin")

    def token(self, role, room=None):
        with self.site.database.write() as session:
            return tokens.issue(session, role, role, room, self.site.now())

    def client(self, role=None, room=None):
        headers = {"Authorization": f"Bearer {self.token(role, room)}"} if role else {}
        return TestClient(self.app, "http://127.0.0.1:8000", headers=headers)

    def get(self, path, **query):
        return self.admin.get(f"/api/v1{path}", params=query).raise_for_status().json()

    def post(self, path, **body):
        return self.admin.post(f"/api/v1{path}", json=body)


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture
def database(request):
    """Settings for SQLite, or for the kind that a test names by indirect parametrisation."""
    if getattr(request, "param", "sqlite") == "sqlite":
        return {}
    return {"database_url": request.getfixturevalue("postgres").new_database()}


@pytest.fixture
def api_with(tmp_path, database):
    with ExitStack() as opened:

        def start(**settings):
            site = open_site(tmp_path, **database, **settings)
            opened.callback(site.database.engine.dispose)
            return Api(site)

        yield start


@pytest.fixture
def api(api_with):
    return api_with()
