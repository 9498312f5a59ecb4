import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from condyle_models.acl.grader import GRADES, TEAR_OR_NOT
from condyle_models.acl.training.grader_figures import Reading, grader_figures
from condyle_models.acl.training.grader_fitting import tear_threshold


def figures_of(counts, labels=TEAR_OR_NOT, data="real"):
    pairs = [pair for pair, count in counts.items() for _ in range(count)]
    scores = np.random.default_rng(0).dirichlet(np.ones(len(labels)), len(pairs))
    readings = [Reading(str(i // 10), *pair, scores[i]) for i, pair in enumerate(pairs)]
    return {figure.name: figure for figure in grader_figures(readings, labels, data)}, readings


AT_THE_GATE = {
    ("tear", "tear"): 18,
    ("tear", "normal"): 2,
    ("normal", "normal"): 64,
    ("normal", "tear"): 16,
}


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ({}, set()),
        ({("normal", "tear"): 15}, {"exams"}),
        ({("tear", "normal"): 1, ("normal", "normal"): 65}, {"torn exams"}),
        ({("tear", None): 1}, {"sensitivity, any tear"}),
        ({("normal", None): 1}, {"specificity, any tear"}),
    ],
)
def test_the_gate_and_that_an_abstention_is_an_error(change, failing):
    figures, _ = figures_of(AT_THE_GATE | change)
    assert {name for name, f in figures.items() if f.gates and not f.passes} == failing


def test_each_grade_has_its_rates_auc_and_confusion():
    counts = {
        ("normal", "normal"): 10,
        ("partial", "partial"): 6,
        ("partial", "complete"): 2,
        ("complete", "complete"): 2,
    }
    figures, readings = figures_of(counts, GRADES)

    assert figures["sensitivity, any tear"].value == 1
    assert figures["sensitivity, any tear"].interval[0] < 0.75
    assert figures["sensitivity, partial"].value == 6 / 8
    assert figures["specificity, complete"].value == 16 / 18
    assert figures["confusion, partial read as complete"].value == 2
    expected = roc_auc_score(
        [r.truth == "partial" for r in readings], [r.scores[1] for r in readings]
    )
    assert figures["AUC, partial"].value == pytest.approx(expected)


def test_the_threshold_gives_up_specificity_before_sensitivity():
    scores = np.array([0.1] * 17 + [0.3] * 3 + [0.2] * 3 + [0.9] * 17)
    assert 0.1 < tear_threshold(scores, np.arange(40) >= 20) < 0.2
