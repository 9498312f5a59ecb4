"""One model's answers on labelled cases, and perhaps those of the model in use on the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

import numpy as np

from condyle_models.analyzer import Analyzer
from condyle_models.registry import PIPELINES
from condyle_models.runtime.card import Card, Comparison, Data, Figure, Record
from condyle_models.scoring import Judged
from condyle_models.training.statistics import bootstrap, share_of_groups
from condyle_models.validation.facts import Facts

# Each gives, for a case, whether it counts for the rate; None if it is no part of it.
RATES: dict[str, Callable[[Judged], bool | None]] = {
    "top score right": lambda one: one.top_is_right,
    "answered": lambda one: one.answer_is_right is not None,
    "answers right": lambda one: one.answer_is_right,
}


@dataclass(frozen=True)
class Arm:
    card: Card
    judged: Sequence[Judged]

    @property
    def record(self) -> Record:
        answers = [one.answer_is_right for one in self.judged]
        right, wrong = answers.count(True), answers.count(False)
        return Record(version=self.card.version, right=right, wrong=wrong)


@dataclass(frozen=True)
class Study:
    """Both arms hold the same cases, in the same order.

    Attributes:
        analyzer: Draws the pictures of cases.
        more: Figures that cannot be had from the answers alone.
    """

    tested: Arm
    incumbent: Arm | None
    analyzer: Analyzer
    method: str
    declared_simulated: bool = False
    more: Sequence[Figure] = ()

    @cached_property
    def facts(self) -> list[Facts]:
        return [Facts.of(one.case) for one in self.tested.judged]

    @property
    def data(self) -> Data:
        simulated = self.declared_simulated or any(facts.simulated for facts in self.facts)
        return "simulated" if simulated else "real"

    @property
    def arms(self) -> list[Arm]:
        return [self.tested, self.incumbent] if self.incumbent else [self.tested]

    @property
    def absent(self) -> list[str]:
        """The model's labels that no case has."""
        card, truths = self.tested.card, {one.case.label for one in self.tested.judged}
        pipeline = PIPELINES[card.name]
        labels = (label for label in card.labels if label != pipeline.hedge)
        return [one for one in labels if not any(pipeline.is_right(one, t) for t in truths)]

    @cached_property
    def figures(self) -> list[Figure]:
        card, judged = self.tested.card, self.tested.judged
        gate = import_module(f"condyle_models.{card.name}.gate").gate
        own: list[Figure] = gate(judged, card.labels, self.data)
        return [*own, self.rate("top score right", judged), *self.more]

    @property
    def comparison(self) -> Comparison | None:
        if not self.incumbent:
            return None
        n = len(self.tested.judged)
        return Comparison(n=n, candidate=self.tested.record, incumbent=self.incumbent.record)

    def rate(self, name: str, judged: Sequence[Judged]) -> Figure:
        counted = [one for one in judged if RATES[name](one) is not None]
        hits = [bool(RATES[name](one)) for one in counted]
        return share_of_groups(name, hits, [one.case.group for one in counted], self.data)

    def gain(self, name: str) -> Figure | None:
        """The tested model's rate less the incumbent's. The interval keeps cases paired."""
        hits = np.array([[RATES[name](one) for one in arm.judged] for arm in self.arms], float)
        counted, hits = ~np.isnan(hits), np.nan_to_num(hits)

        def difference(cases: np.ndarray) -> float:
            with np.errstate(invalid="ignore"):
                ours, theirs = hits[:, cases].sum(1) / counted[:, cases].sum(1)
            return float(ours - theirs)

        groups = [one.case.group for one in self.tested.judged]
        if np.isnan(value := difference(np.arange(len(groups)))):
            return None
        interval = bootstrap(difference, groups)
        return Figure(name=name, value=value, n=len(groups), data=self.data, interval=interval)
