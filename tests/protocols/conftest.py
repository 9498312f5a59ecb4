from contextlib import ExitStack

import httpx
import pytest

from condyle.api.app import create_app
from condyle.api.server import http_server
from condyle.cli.showcase import free_port
from condyle.roles import Role
from condyle.store import tokens
from tests.service.receive.conftest import listen  # noqa: F401
from tests.support.sites import open_site


@pytest.fixture
def serve_http(tmp_path):
    """Starts the HTTP port, with no workers behind it. Gives its site, and a room's client."""
    with ExitStack() as stack:

        def start(http=None, verify=False, **settings):
            site = open_site(tmp_path, http={"port": free_port(), **(http or {})}, **settings)
            with site.database.write() as session:
                token = tokens.issue(session, Role.RADIOGRAPHER, "test", "ROOM7", site.now())
            stack.enter_context(http_server(create_app(site), site.settings.http))
            client = httpx.Client(
                base_url=f"{site.settings.http.url}/api/v1/dicomweb",
                headers={"Authorization": f"Bearer {token}"},
                verify=verify,
                timeout=60,
                trust_env=False,
            )
            return site, stack.enter_context(client)

        yield start
