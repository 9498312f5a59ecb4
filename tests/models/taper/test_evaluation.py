import numpy as np
import pytest

from condyle_models.taper.collection import Labelled
from condyle_models.taper.evaluation import HeldOut


def held_out(severe, mild, missed=0, strange=0):
    truth = np.arange(severe + mild) < severe
    log_odds, strangeness = np.where(truth, 6.0, -6.0), np.ones(len(truth))
    log_odds[:missed] = -6
    strangeness[np.flatnonzero(~truth)[::5][:strange]] = 9  # All in one fold.
    stems = [Labelled(np.array([n]), bool(one), str(n)) for n, one in enumerate(truth)]
    return HeldOut(stems, np.arange(len(truth)) % 5, log_odds, strangeness)


@pytest.mark.parametrize(
    ("stems", "failing"),
    [
        (held_out(20, 30, missed=2), []),
        (held_out(20, 29), ["stems"]),
        (held_out(14, 40), ["severe stems"]),
        (held_out(40, 14), ["mild stems"]),
        (held_out(20, 30, missed=3), ["sensitivity"]),
        (held_out(20, 30, strange=4), ["specificity"]),
    ],
)
def test_the_release_gate(stems, failing):
    assert [figure.name for figure in stems.figures("real") if not figure.passes] == failing
    assert not any(figure.passes for figure in stems.figures("simulated"))
