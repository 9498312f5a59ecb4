import numpy as np
import pytest

from condyle_models.acl.grader import GRADES, TEAR_OR_NOT, decide


@pytest.mark.parametrize(
    ("scores", "labels", "threshold", "label"),
    [
        ((0.4, 0.28, 0.32), GRADES, 0.5, "complete"),
        ((0.7, 0.2, 0.1), GRADES, 0.5, "normal"),
        ((0.7, 0.2, 0.1), GRADES, 0.25, "partial"),
        ((0.3, 0.7), TEAR_OR_NOT, 0.5, "tear"),
    ],
)
def test_torn_or_not_is_decided_before_the_extent(scores, labels, threshold, label):
    assert decide(np.array(scores), labels, {"tear_threshold": threshold}) == label
