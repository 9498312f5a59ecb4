import numpy as np
import pytest

from condyle_models.analyzer import Analyzer
from condyle_models.runtime.shelf import Shelf
from condyle_models.taper.simulation import draw_stem


@pytest.fixture(scope="session")
def live():
    return Analyzer(Shelf.open(test_mode=True))


@pytest.fixture(scope="session")
def clean():
    return [pixels for pixels, _ in draw_stem(np.random.default_rng(1), 1)]


@pytest.fixture(scope="session")
def corroded():
    views = draw_stem(np.random.default_rng(5), 4)
    return next(pixels for pixels, damage in views if damage.goldberg == 4)
