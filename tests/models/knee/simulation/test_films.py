import numpy as np
import pytest

from condyle_models.knee import views
from condyle_models.knee.simulation import draw_knee


@pytest.mark.parametrize(("posterior", "distal"), [(0, 0), (14, 2), (3, 10), (28, 5)])
def test_the_offsets_are_those_asked_for(posterior, distal):
    rng = np.random.default_rng(0)
    knee = draw_knee(rng, posterior_offset_mm=posterior, distal_offset_mm=distal, mm_per_px=1)
    drawn = knee.posterior_offset_mm, knee.distal_offset_mm
    assert drawn == pytest.approx((posterior, distal), abs=0.5)
    assert (knee.film.shape, knee.film.dtype) == ((300, 240), np.float32)
    assert 0 <= knee.film.min() < knee.film.max() <= 1


@pytest.mark.parametrize("facing", ["left", "right"])
def test_the_pose_puts_the_edge_of_the_condyles_where_it_belongs(facing):
    knee = draw_knee(np.random.default_rng(0), facing=facing, flexion_deg=10, mm_per_px=0.5)
    behind = views.unroll(knee.film, knee.pose)[0, :, np.abs(views.ANGLES).argmin()]
    assert views.RADII_MM[20 + np.diff(behind[20:]).argmin()] == pytest.approx(28.5, abs=1)
    assert knee.pose.mirrored == (facing == "right")
