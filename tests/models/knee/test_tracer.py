import numpy as np
import pytest

from condyle_models.knee import geometry
from condyle_models.knee.tracer import untangle


@pytest.mark.parametrize("shift_mm", [(0, 0), (20, 0), (0, 9), (12, -5), (-25, -8)])
def test_inner_and_outer_edges_give_back_two_shifted_condyles(shift_mm):
    condyle = geometry.direction(np.radians(np.arange(-80, 220))) * (30, 24)
    half = np.array(shift_mm) / 2
    edges = np.sort(geometry.ray_radii(np.stack([condyle - half, condyle + half])), axis=0)
    radii, _ = untangle(edges, np.ones_like(edges))
    assert geometry.offsets(geometry.outline_points(radii)) == pytest.approx(
        np.abs(shift_mm), abs=0.4
    )
