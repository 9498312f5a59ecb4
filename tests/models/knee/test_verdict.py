import numpy as np
import pytest
from pydantic import ValidationError

from condyle_models.knee.options import KneeOptions
from condyle_models.knee.verdict import decide


def verdict(posterior, distal, error=0.8, estimated=False, **limits):
    offsets = np.array([posterior, distal], float)
    return decide(offsets, np.full(2, error), KneeOptions(**limits), estimated=estimated)


@pytest.mark.parametrize(
    ("posterior", "distal", "label", "faults"),
    [
        (0, 0, "accept", ()),
        (5, 1, "accept", ()),
        (5.1, 1, "borderline", ("rotation",)),
        (1, 7.9, "borderline", ("tilt",)),
        (8, 1, "reject", ("rotation",)),
        (6, 25, "reject", ("tilt", "rotation")),
    ],
)
def test_the_default_limits(posterior, distal, label, faults):
    result = verdict(posterior, distal)
    assert (result.label, result.faults) == (label, faults)
    assert sum(result.scores.values()) == pytest.approx(1)


@pytest.mark.parametrize(("offset", "measured"), [(4.8, "accept"), (8.5, "reject")])
def test_an_estimated_size_widens_borderline(offset, measured):
    assert verdict(offset, 0).label == measured
    assert verdict(offset, 0, estimated=True).label == "borderline"


@pytest.mark.parametrize("offset", [3, 9])
def test_doubt_gives_borderline(offset):
    assert verdict(offset, 0, error=5).label == "borderline"


def test_a_site_moves_the_limits():
    assert verdict(9, 0, accept_up_to_mm=10, reject_from_mm=15).label == "accept"
    assert verdict(4.5, 0, accept_up_to_mm=2, reject_from_mm=4).label == "reject"


def test_limits_out_of_order_are_refused():
    with pytest.raises(ValidationError, match="less than reject_from_mm"):
        KneeOptions(accept_up_to_mm=9)
