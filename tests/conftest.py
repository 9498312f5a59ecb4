from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which is kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder
