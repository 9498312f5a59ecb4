import numpy as np

from condyle_models.routing.evaluation import choose_threshold


def test_the_threshold_falls_between_false_alarms_and_own_films():
    knee_scores = np.array([0.92] * 50 + [0.8] * 5 + [0.05] * 50)
    scores = np.stack([0 * knee_scores, knee_scores, 1 - knee_scores], axis=1)
    truth = np.array([1] * 50 + [2] * 55)
    assert 0.8 < choose_threshold(scores, truth) <= 0.92
