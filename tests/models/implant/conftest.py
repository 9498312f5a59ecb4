import cv2
import numpy as np
import pytest

from condyle_models.implant.judge import Judge
from condyle_models.implant.options import ImplantOptions
from condyle_models.implant.simulation import COMMON_DESIGN, draw_shoulder
from condyle_models.runtime.network import Compute
from condyle_models.runtime.shelf import Shelf


@pytest.fixture(scope="session")
def shelf():
    return Shelf.open(compute=Compute(threads=1))


@pytest.fixture(scope="session")
def judge(shelf):
    return Judge(shelf, ImplantOptions())


@pytest.fixture(scope="session")
def common_film():
    return draw_shoulder(np.random.default_rng(6), design=COMMON_DESIGN)


@pytest.fixture
def write_table(tmp_path):
    """Saves (label, film) pairs as a label table, each film in a group of its own."""

    def write(labelled):
        rows = ["file,label,group"]
        for number, (label, film) in enumerate(labelled):
            cv2.imwrite(str(tmp_path / f"Doe^Jane-{number}.png"), (film * 255).astype(np.uint8))
            rows.append(f"Doe^Jane-{number}.png,{label},{number}")
        (tmp_path / "labels.csv").write_text("\n".join(rows))
        return tmp_path / "labels.csv"

    return write
