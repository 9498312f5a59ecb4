from functools import cache

import numpy as np
import pytest

from condyle_models.acl.finder import FINDER, FINDER_FILE, Finder
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study
from condyle_models.runtime.network import Compute
from condyle_models.runtime.shelf import Shelf


@pytest.fixture(scope="session")
def shelf():
    return Shelf.open(test_mode=True, compute=Compute(threads=1))


@pytest.fixture(scope="session")
def finder(shelf):
    return Finder(shelf[FINDER].network(FINDER_FILE))


@pytest.fixture(scope="session")
def sagittal():
    """The sagittal series of a phantom, by grade. Tests share it, so they change only copies."""

    @cache
    def draw(grade):
        return draw_study(np.random.default_rng(1), grade=grade, plans=[SAGITTAL_PD])

    return draw
