"""Folds, calibration and confidence intervals."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.stats import binomtest, rankdata
from sklearn.model_selection import StratifiedGroupKFold

from condyle_models.errors import CondyleError
from condyle_models.runtime.card import Data, Figure
from condyle_models.runtime.network import softmax


def assign_folds(
    labels: Sequence[Any], groups: Sequence[str], folds: int, seed: int = 0
) -> NDArray[np.intp]:
    """The test fold of each case. A group is never split, and labels are spread evenly."""
    if len(set(groups)) < folds:
        raise CondyleError(f"{folds} folds need {folds} groups, and there are {len(set(groups))}")
    assigned = np.empty(len(labels), np.intp)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # A rare label need not be in every fold.
        for fold, (_, test) in enumerate(splitter.split(assigned, labels, groups)):
            assigned[test] = fold
    return assigned


def monte_carlo(
    labels: Sequence[Any], groups: Sequence[str], folds: int, rounds: int, seed: int = 0
) -> list[NDArray[np.bool_]]:
    """The test cases of each round: of each label, one group in `folds`, drawn anew."""
    rng, label_of = np.random.default_rng(seed), dict(zip(groups, labels, strict=True))
    strata = [[g for g in label_of if label_of[g] == label] for label in sorted(set(labels))]
    return [
        np.isin(groups, [group for one in strata for group in rng.permutation(one)[::folds]])
        for _ in range(rounds)
    ]


def fit_temperature(logits: NDArray[Any], truth: NDArray[np.intp]) -> float:
    """The divisor of held-out logits under which the true classes are likeliest."""

    def surprise(temperature: float) -> float:
        scores = softmax(logits, temperature)[np.arange(len(truth)), truth]
        return float(-np.log(scores + 1e-12).mean())

    return float(minimize_scalar(surprise, bounds=(0.05, 20), method="bounded").x)


def share(
    name: str,
    hits: ArrayLike,
    data: Data,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> Figure:
    """The share of true values, with Wilson's interval. Of no cases, it fails its bound."""
    total, count = int(np.size(hits)), int(np.count_nonzero(hits))
    value, interval = float(at_most is not None), None
    if total:
        low, high = binomtest(count, total).proportion_ci(method="wilson")
        value, interval = count / total, (round(low, 4), round(high, 4))
    return Figure(
        name=name,
        value=value,
        n=total,
        data=data,
        interval=interval,
        at_least=at_least,
        at_most=at_most,
    )


def share_of_groups(
    name: str,
    hits: ArrayLike,
    groups: Sequence[str],
    data: Data,
    *,
    at_least: float | None = None,
) -> Figure:
    """The interval spans Wilson's and the bootstrap's, which shrinks to a point without errors."""
    figure, values = share(name, hits, data, at_least=at_least), np.asarray(hits, bool)
    if not figure.interval:
        return figure
    ends = (*figure.interval, *(bootstrap(lambda drawn: values[drawn].mean(), groups) or ()))
    return figure.model_copy(update={"interval": (min(ends), max(ends))})


def auc(positive: NDArray[np.bool_], scores: NDArray[Any]) -> float:
    """Mann and Whitney's form, which is quick enough to bootstrap. NaN without both classes."""
    ones, zeros = int(positive.sum()), int((~positive).sum())
    if not ones or not zeros:
        return np.nan
    return float((rankdata(scores)[positive].mean() - (ones + 1) / 2) / zeros)


def bootstrap(
    statistic: Callable[[NDArray[np.intp]], float], groups: Sequence[str], rounds: int = 500
) -> tuple[float, float] | None:
    """A 95% interval for a statistic of case indices, drawing whole groups. NaNs are dropped."""
    members = [np.flatnonzero(np.asarray(groups) == group) for group in sorted(set(groups))]
    draws = np.random.default_rng(0).integers(len(members), size=(rounds, len(members)))
    values = np.array([statistic(np.concatenate([members[i] for i in draw])) for draw in draws])
    if np.isnan(values).all():
        return None
    low, high = np.nanpercentile(values, (2.5, 97.5))
    return round(float(low), 4), round(float(high), 4)
