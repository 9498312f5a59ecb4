import numpy as np
import pytest

from condyle_models.implant.finder import find_implant
from condyle_models.implant.simulation import COMMON_DESIGN, Placement, draw_anatomy, draw_implant


@pytest.fixture(scope="module")
def finder(shelf):
    return shelf["implant"].network("finder.onnx")


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize(
    ("field_mm", "turn_deg", "mirrored"), [(170, 10, False), (300, 100, True), (430, 200, False)]
)
def test_head_and_axis_are_found_at_any_framing(finder, field_mm, turn_deg, mirrored, inverted):
    rng = np.random.default_rng(0)
    placement = Placement((380, 340), 800 / field_mm, turn_deg, mirrored)
    anatomy = draw_anatomy(rng, placement, 800, with_head=False)
    drawn = draw_implant(rng, anatomy, placement, version_deg=10, design=COMMON_DESIGN)

    seen = find_implant(1 - drawn.film if inverted else drawn.film, finder)

    radius_px = COMMON_DESIGN.head_mm * placement.px_per_mm
    assert np.hypot(*np.subtract(seen.pose.head_px, drawn.head_px)) < 0.2 * radius_px
    assert seen.pose.radius_px == pytest.approx(radius_px, rel=0.15)
    shaft = placement.camera()[:, 1] / placement.px_per_mm
    assert seen.pose.to_film()[:2, 1] @ shaft / seen.pose.radius_px > np.cos(np.radians(8))
    assert (seen.pose.mirrored, seen.inverted) == (mirrored, inverted)


@pytest.mark.parametrize("shape", [(32, 32), (32, 1500), (400, 300)])
def test_nothing_is_found_on_a_ramp_of_any_shape(finder, shape):
    ramp = np.linspace(0, 1, shape[0] * shape[1], dtype=np.float32).reshape(shape)
    assert find_implant(ramp, finder) is None
