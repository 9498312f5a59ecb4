from contextlib import ExitStack

import pytest

from condyle.cli.showcase import free_port
from condyle.receive.listener import Listener
from tests.support.sites import open_site


@pytest.fixture
def listen(tmp_path):
    """Starts a listener, with no workers behind it. Gives its site and port."""
    with ExitStack() as stack:

        def start(dicom=None, **settings):
            port = free_port()
            site = open_site(tmp_path, dicom={"port": port, **(dicom or {})}, **settings)
            stack.enter_context(Listener(site))
            return site, port

        yield start
