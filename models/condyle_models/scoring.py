"""Scoring a model on a label table, through the same path as the service."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from condyle_models.analyzer import Analyzer
from condyle_models.batch import analyze_files
from condyle_models.finding import Finding
from condyle_models.pipeline import Analysis
from condyle_models.registry import PIPELINES
from condyle_models.training.table import Case

NO_SCORES = "none"
_LEAST_SCORE = 1e-4


@dataclass(frozen=True)
class Judged:
    case: Case
    finding: Finding

    @property
    def top(self) -> str:
        """The label that scores highest, whether or not the model would give it."""
        scores = self.finding.scores
        return max(scores, key=scores.__getitem__) if scores else NO_SCORES

    @property
    def top_is_right(self) -> bool:
        return self.is_a(self.top)

    @property
    def answer_is_right(self) -> bool | None:
        """None where the model, or the label, takes no side."""
        return self._agree(self.finding.label, self.case.label)

    @property
    def loss(self) -> float:
        return abs(math.log(max(self.score_of(self.case.label), _LEAST_SCORE)))

    def is_a(self, label: str) -> bool:
        return label == self.case.label or bool(self._agree(label, self.case.label))

    def score_of(self, label: str) -> float:
        """The scores of all answers that would be right for a label, and half that of a hedge."""
        credit = {True: 1.0, None: 0.5, False: 0.0}
        return sum(
            score * credit[answer == label or self._agree(answer, label)]
            for answer, score in self.finding.scores.items()
        )

    def _agree(self, answer: str | None, label: str) -> bool | None:
        pipeline = PIPELINES.get(self.finding.pipeline or "")
        return pipeline.is_right(answer, label) if pipeline else None


class Score(BaseModel):
    """How a model did.

    Attributes:
        accuracy: Of the top score, over every case. A case without scores counts as wrong.
        coverage: The share of cases that got a label.
        answered_accuracy: The share of those labels that were right.
        confusion: Cases by true label, then by top score.
    """

    n: int
    groups: int
    accuracy: float
    coverage: float
    answered_accuracy: float | None
    confusion: dict[str, dict[str, int]]


def judge(analyzer: Analyzer, name: str, case: Case) -> Judged:
    """What a pipeline, or the router, says of a case, even if it is in shadow mode."""
    if name == "router":
        return Judged(case, analyzer.route_only(case.file))
    return Judged(case, finding_on(analyzer, name, case.images))


def finding_on(
    analyzer: Analyzer, name: str, files: Sequence[Path], about: Collection[Path] = ()
) -> Finding:
    analysis = analysis_of(analyzer, name, files, about)
    return analysis.shadow or analysis.finding


def analysis_of(
    analyzer: Analyzer, name: str, files: Sequence[Path], about: Collection[Path] = ()
) -> Analysis:
    """A pipeline's one analysis of some files: that with scores, of the series `about` if given."""
    analyses = analyze_files(analyzer, files, name, one_stem=True)
    return max(
        (one for one in analyses if not about or set(about) & set(one.sources)),
        key=lambda one: bool((one.shadow or one.finding).scores),
    )


def score(judged: Iterable[Judged]) -> Score:
    cases = list(judged)
    answers = [one.is_a(one.finding.label) for one in cases if one.finding.label]
    confusion: dict[str, Counter[str]] = {}
    for one in cases:
        confusion.setdefault(one.case.label, Counter())[one.top] += 1
    return Score(
        n=len(cases),
        groups=len({one.case.group for one in cases}),
        accuracy=sum(one.top_is_right for one in cases) / len(cases),
        coverage=len(answers) / len(cases),
        answered_accuracy=sum(answers) / len(answers) if answers else None,
        confusion={truth: dict(row) for truth, row in confusion.items()},
    )
