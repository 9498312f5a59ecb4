"""Calibration, figures and the release gate, from stems that their grader had not seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condyle_models.finding import Finding
from condyle_models.runtime.card import Data, Figure
from condyle_models.taper.collection import Indices, Labelled, views_of
from condyle_models.taper.familiarity import Floats
from condyle_models.taper.statement import MILD, SEVERE
from condyle_models.taper.verdict import decide
from condyle_models.training.statistics import fit_temperature, share

LEAST_STEMS, LEAST_OF_EACH, LEAST_RATE = 50, 15, 0.9
# A stem has four chances to lose a view, so the limit lies beyond nearly every known photograph.
_FAMILIAR_SHARE, _MARGIN = 0.99, 1.25
# Where no held-out stem is wrong, the likeliest temperature is zero.
_LEAST_TEMPERATURE = 0.25


@dataclass(frozen=True)
class HeldOut:
    """`folds` has an entry for each stem; `log_odds` and `strangeness` for each photograph."""

    stems: list[Labelled]
    folds: Indices
    log_odds: Floats
    strangeness: Floats

    def calibration(self, without_fold: int | None = None) -> tuple[float, float]:
        """The temperature, and the most strangeness that a photograph may have."""
        stems = [s for s, fold in zip(self.stems, self.folds, strict=True) if fold != without_fold]
        logits = np.array([(0, self.log_odds[stem.views].max()) for stem in stems])
        severe = np.array([stem.severe for stem in stems], np.intp)
        return thresholds(logits, self.strangeness[views_of(stems)], severe)

    def findings(self) -> list[Finding]:
        """What the service would say of each stem, calibrated on the other folds."""
        calibrations = {fold: self.calibration(fold) for fold in set(self.folds)}
        findings = []
        for stem, fold in zip(self.stems, self.folds, strict=True):
            temperature, most_strangeness = calibrations[fold]
            graded = stem.views[self.strangeness[stem.views] <= most_strangeness]
            left_out = len(stem.views) - len(graded)
            findings.append(decide(self.log_odds[graded].tolist(), left_out, temperature))
        return findings

    def figures(self, data: Data) -> tuple[Figure, ...]:
        return stem_figures(self.findings(), np.array([stem.severe for stem in self.stems]), data)


def thresholds(logits: Floats, strangeness: Floats, severe: Indices) -> tuple[float, float]:
    usual = float(np.quantile(strangeness, _FAMILIAR_SHARE))
    return max(fit_temperature(logits, severe), _LEAST_TEMPERATURE), _MARGIN * usual


def stem_figures(
    findings: list[Finding], severe: NDArray[np.bool_], data: Data
) -> tuple[Figure, ...]:
    """An abstention is an error in sensitivity and in specificity."""
    called = np.array([finding.label or "" for finding in findings])
    right = called == np.where(severe, SEVERE, MILD)

    def count(name: str, among: NDArray[np.bool_], least: int) -> Figure:
        return Figure(name=name, value=among.sum(), n=len(among), data=data, at_least=least)

    return (
        count("stems", np.ones_like(severe), LEAST_STEMS),
        count("severe stems", severe, LEAST_OF_EACH),
        count("mild stems", ~severe, LEAST_OF_EACH),
        share("sensitivity", right[severe], data, at_least=LEAST_RATE),
        share("specificity", right[~severe], data, at_least=LEAST_RATE),
        share("stems graded", called != "", data),
        share("grades that were right", right[called != ""], data),
    )
