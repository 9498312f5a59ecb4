from types import SimpleNamespace

import cv2
import numpy as np

from condyle_models.acl.finder import Spot
from condyle_models.acl.training.finder_figures import real_figures


def test_the_gate_passes_a_true_pointer_and_fails_the_centre(tmp_path):
    mask = np.zeros((100, 120), np.uint8)
    mask[45:55, 55:65] = 255
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
        for name in "abc":
            cv2.imwrite(str(tmp_path / folder / f"{name}.png"), mask)
    brightest = SimpleNamespace(point=lambda p: Spot(*np.argwhere(p).mean(0), (0, 0, 0, 0)))
    middle = SimpleNamespace(point=lambda p: Spot(*np.divide(p.shape, 2), (0, 0, 0, 0)))

    gate, centre = real_figures(brightest, tmp_path)

    assert (gate.value, gate.n, gate.passes, centre.value) == (1, 3, True, 0)
    assert not real_figures(middle, tmp_path)[0].passes
