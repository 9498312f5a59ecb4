"""The release gate, and statistics with intervals that respect patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from condyle_models.knee.geometry import Array
from condyle_models.runtime.card import Data, Figure
from condyle_models.training.statistics import auc, bootstrap, share

_GATE_FILMS = 40
_GATE_AUC = 0.95


@dataclass(frozen=True)
class Sample:
    """Test cases, by the patient that each is from."""

    groups: Sequence[str]
    data: Data

    def figure(
        self,
        name: str,
        statistic: Callable[..., float],
        *columns: Array,
        where: Array | None = None,
    ) -> Figure:
        """A statistic of the columns over the chosen cases. One that is undefined counts as 0."""
        chosen = np.arange(len(self.groups)) if where is None else np.flatnonzero(where)

        def of(cases: Array) -> float:
            return float(statistic(*(column[chosen[cases]] for column in columns)))

        if len(chosen) == 0:
            return Figure(name=name, value=0, n=0, data=self.data)
        return Figure(
            name=name,
            value=float(np.nan_to_num(of(np.arange(len(chosen))))),
            n=len(chosen),
            data=self.data,
            interval=bootstrap(of, np.take(self.groups, chosen).tolist()),
        )

    def gate(
        self, labels: Array, badness: Array, good: Array, bad: Array, plain: Array
    ) -> list[Figure]:
        """The gate for a model's labels and scores. The masks say what each film truly is."""
        count = len(labels)
        separation = self.figure("AUC, reject against accept", auc, bad, badness, where=good | bad)
        return [
            Figure(
                name="laterals tested", value=count, n=count, data=self.data, at_least=_GATE_FILMS
            ),
            separation.model_copy(update={"at_least": _GATE_AUC}),
            share(
                "plainly bad films accepted", labels[bad & plain] == "accept", self.data, at_most=0
            ),
            share(
                "plainly good films rejected",
                labels[good & plain] == "reject",
                self.data,
                at_most=0,
            ),
        ]


def rank_correlation(first: Array, second: Array) -> float:
    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else np.nan


def mean_error(first: Array, second: Array) -> float:
    return float(np.abs(first - second).mean())
