import numpy as np
import pytest

from condyle_models.implant.calibration import calibrate
from condyle_models.implant.references import References
from condyle_models.implant.statement import MAKERS
from condyle_models.implant.verdict import Reading, decide


def overconfident_readings(rng, count):
    """Twice the true log-odds: a unit Gaussian around 2.5 has the log-odds 2.5 x."""
    truth = rng.integers(4, size=count)
    return 5 * (rng.standard_normal((count, 4)) + 2.5 * np.eye(4)[truth]), truth


def test_thresholds_keep_their_promises_on_new_films():
    rng = np.random.default_rng(0)
    logits, truth = overconfident_readings(rng, 3000)
    calibration = calibrate(logits, np.zeros(len(truth)), truth)
    references = References(np.eye(4, dtype=np.float32)[[0, 0, 0, 0]], np.array(MAKERS))

    logits, truth = overconfident_readings(rng, 3000)
    findings = [
        decide(Reading(row, references.shapes[0]), references, calibration) for row in logits
    ]

    pairs = [(finding, MAKERS[maker]) for finding, maker in zip(findings, truth, strict=True)]
    right = [finding.label == maker for finding, maker in pairs if finding.label]
    assert calibration.temperature == pytest.approx(2, rel=0.1)
    assert np.mean(right) > 0.96
    assert len(right) > 0.5 * len(truth)
    assert np.mean([maker in finding.attributes["short_list"] for finding, maker in pairs]) > 0.95
