"""Every test here runs on both forms of the service."""

from contextlib import ExitStack

import pytest

from tests.support.servers import Redis, postgres  # noqa: F401
from tests.support.service import ScaledService, Service


@pytest.fixture(scope="module", params=["embedded", "scaled"])
def deploy(request):
    """`deploy(folder, **settings)` gives a service that starts as it is entered."""
    if request.param == "embedded":
        yield Service
        return
    server = request.getfixturevalue("postgres")
    with ExitStack() as brokers:

        def scaled(folder, **settings):
            broker = brokers.enter_context(Redis())
            urls = {"broker_url": broker.url, "database_url": server.new_database()}
            return ScaledService(folder, **urls, **settings)

        yield scaled
