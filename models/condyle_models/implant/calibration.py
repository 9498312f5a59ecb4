"""Fit the temperature and the thresholds to readings of films that the classifier had not seen."""

import numpy as np
from numpy.typing import NDArray

from condyle_models.implant.verdict import Calibration
from condyle_models.runtime.network import softmax
from condyle_models.training.statistics import fit_temperature

GATE_RIGHT, GATE_ANSWERED = 0.96, 0.30
# Each aim lies above what is promised (96% right, 95% listed), to leave room for other films.
_RIGHT, _LISTED = 0.985, 0.97
# Giving up this share of the known makers' films turns away most films of an unknown maker.
_STRANGE = 0.16
_LOWEST_CONFIDENCE = 0.75


def calibrate(
    logits: NDArray[np.float32], strangeness: NDArray[np.float64], truth: NDArray[np.intp]
) -> Calibration:
    temperature = fit_temperature(logits, truth)
    scores = softmax(logits, temperature)
    right = scores.argmax(axis=1) == truth
    most_strangeness = float(np.quantile(strangeness, 1 - _STRANGE))

    familiar = np.flatnonzero(strangeness <= most_strangeness)
    surest_first = familiar[np.argsort(-scores[familiar].max(axis=1))]
    precision = np.cumsum(right[surest_first]) / np.arange(1, len(familiar) + 1)
    answered = surest_first[precision >= _RIGHT]
    least_confidence = float(scores[answered[-1]].max()) if len(answered) else 1.0

    # The top maker is always listed, so only the wrong answers ask anything of the threshold.
    needed = np.where(right, 1.0, scores[np.arange(len(truth)), truth])
    short_list_score = min(
        float(np.quantile(needed, 1 - _LISTED, method="lower")), 1 - _LOWEST_CONFIDENCE
    )
    return Calibration(
        temperature, max(least_confidence, _LOWEST_CONFIDENCE), most_strangeness, short_list_score
    )
