"""A grader's figures and release gate.

An exam that gets no grade is an error in every rate. Having no score, it has no place in an AUC.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condyle_models.runtime.card import Data, Figure
from condyle_models.training.statistics import auc, bootstrap, share

SENSITIVITY = 0.9
SPECIFICITY = 0.8
LEAST_EXAMS = 100
LEAST_TORN = 20


@dataclass(frozen=True, eq=False)
class Reading:
    """A held-out exam as a grader read it. Without a label it abstained."""

    patient: str
    truth: str
    label: str | None
    scores: NDArray[np.float64]


def can_tell_tears(grades: Counter[str]) -> bool:
    """Whether there are enough exams of each to name a tear partial or complete."""
    return not grades["tear"] and min(grades["partial"], grades["complete"]) >= LEAST_TORN


def grader_figures(
    readings: Sequence[Reading], labels: Sequence[str], data: Data
) -> tuple[Figure, ...]:
    """Intervals draw whole patients, since one patient's exams are not independent."""
    truth = np.array([reading.truth for reading in readings])
    called = np.array([reading.label or "no grade" for reading in readings])
    scores = np.array([reading.scores for reading in readings])
    patients = [reading.patient for reading in readings]
    answered, torn = called != "no grade", truth != labels[0]

    def count(name: str, value: int, at_least: int | None = None) -> Figure:
        return Figure(name=name, value=value, n=len(truth), data=data, at_least=at_least)

    def measure(
        name: str,
        statistic: Callable[[NDArray[np.intp]], float],
        n: int,
        at_least: float | None = None,
    ) -> Figure:
        value = float(np.nan_to_num(statistic(np.arange(len(truth)))))
        interval = bootstrap(statistic, patients)
        return Figure(name=name, value=value, n=n, data=data, interval=interval, at_least=at_least)

    def rate(
        name: str, hits: NDArray[np.bool_], among: NDArray[np.bool_], at_least: float | None = None
    ) -> Figure:
        def statistic(cases: NDArray[np.intp]) -> float:
            return float(hits[cases][among[cases]].mean()) if among[cases].any() else np.nan

        figure = measure(name, statistic, int(among.sum()), at_least)
        # With few errors or none, the bootstrap shrinks to a point; Wilson's interval does not.
        ends = (*(figure.interval or ()), *(share(name, hits[among], data).interval or ()))
        return figure.model_copy(update={"interval": (min(ends), max(ends)) if ends else None})

    def area(name: str, score: NDArray[np.float64], positive: NDArray[np.bool_]) -> Figure:
        def statistic(cases: NDArray[np.intp]) -> float:
            graded = cases[answered[cases]]
            return auc(positive[graded], score[graded])

        return measure(name, statistic, int(answered.sum()))

    everyone = np.ones_like(torn)
    figures = [
        count("exams", len(truth), LEAST_EXAMS),
        count("torn exams", int(torn.sum()), LEAST_TORN),
        count("patients", len(set(patients))),
        rate("sensitivity, any tear", answered & (called != labels[0]), torn, SENSITIVITY),
        rate("specificity, any tear", called == labels[0], ~torn, SPECIFICITY),
        area("AUC, any tear", 1 - scores[:, 0], torn),
        rate("exams graded", answered, everyone),
        rate("grade right", called == truth, everyone),
    ]
    for column, label in enumerate(labels if len(labels) > 2 else ()):
        figures += [
            rate(f"sensitivity, {label}", called == label, truth == label),
            rate(f"specificity, {label}", answered & (called != label), truth != label),
            area(f"AUC, {label}", scores[:, column], truth == label),
        ]
    figures += [
        count(
            f"confusion, {actual} read as {answer}",
            int(((truth == actual) & (called == answer)).sum()),
        )
        for actual in labels
        for answer in (*labels, "no grade")
    ]
    return tuple(figures)
