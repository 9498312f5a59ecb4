import os
from pathlib import Path

import pytest

from tests.support.orthanc import Orthanc
from tests.support.servers import postgres  # noqa: F401
from tests.support.sites import open_site


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which is kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder


@pytest.fixture
def site(tmp_path):
    """An empty installation with nothing running."""
    return open_site(tmp_path)


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc")) as running:
        yield running


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_the_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("CONDYLE_")]:
            patch.delenv(name)
        yield


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail where a test would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report
