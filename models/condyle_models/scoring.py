"""Scoring a model on a label table, through the same path as the service."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from condyle_models.analyzer import Analyzer
from condyle_models.batch import analyze_files
from condyle_models.finding import Finding
from condyle_models.imaging.discovery import find_images
from condyle_models.training.table import Case

NO_SCORES = "none"


@dataclass(frozen=True)
class Judged:
    case: Case
    finding: Finding

    @property
    def top(self) -> str:
        """The label that scores highest, whether or not the model would give it."""
        scores = self.finding.scores
        return max(scores, key=scores.__getitem__) if scores else NO_SCORES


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
    return Judged(case, finding_on(analyzer, name, find_images([case.file])))


def finding_on(
    analyzer: Analyzer, name: str, files: Sequence[Path], about: Collection[Path] = ()
) -> Finding:
    """A pipeline's one finding on some files: that with scores, on the series `about` if given."""
    findings = [
        analysis.shadow or analysis.finding
        for analysis in analyze_files(analyzer, files, name, one_stem=True)
        if not about or set(about) & set(analysis.sources)
    ]
    return max(findings, key=lambda finding: bool(finding.scores))


def score(judged: Iterable[Judged]) -> Score:
    cases = list(judged)
    answers = [one.finding.label == one.case.label for one in cases if one.finding.label]
    confusion: dict[str, Counter[str]] = {}
    for one in cases:
        confusion.setdefault(one.case.label, Counter())[one.top] += 1
    return Score(
        n=len(cases),
        groups=len({one.case.group for one in cases}),
        accuracy=sum(one.top == one.case.label for one in cases) / len(cases),
        coverage=len(answers) / len(cases),
        answered_accuracy=sum(answers) / len(answers) if answers else None,
        confusion={truth: dict(row) for truth, row in confusion.items()},
    )
