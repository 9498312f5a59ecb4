"""The figures on the card."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import f1_score

from condyle_models.finding import Finding
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.implant.alterations import ALTERATIONS
from condyle_models.implant.calibration import GATE_ANSWERED, GATE_RIGHT
from condyle_models.implant.experiment import Experiment, HeldOut
from condyle_models.implant.references import References
from condyle_models.implant.statement import MAKERS
from condyle_models.implant.verdict import Calibration, decide
from condyle_models.runtime.card import Data, Figure
from condyle_models.training.statistics import bootstrap, share_of_groups

_ALTERED_FILMS = 170
_ENROLLED_FILMS = 10


def top_makers(findings: Sequence[Finding]) -> NDArray[np.intp]:
    """The index of each finding's likeliest maker, or -1 where no implant was found."""
    return np.array([np.argmax(list(f.scores.values())) if f.scores else -1 for f in findings])


@dataclass(frozen=True)
class Evaluation:
    experiment: Experiment

    def share(
        self,
        name: str,
        hits: ArrayLike,
        films: ArrayLike | None = None,
        at_least: float | None = None,
    ) -> Figure:
        """The share of `hits`, one for each of `films`. Intervals draw whole groups."""
        groups = self._groups if films is None else self._groups[np.asarray(films)]
        data: Data = "simulated" if self.experiment.request.simulated else "real"
        return share_of_groups(name, hits, list(groups), data, at_least=at_least)

    def held_out(self, held_out: HeldOut) -> list[Figure]:
        """The release gate first."""
        findings, truth = held_out.findings, self.experiment.truth
        top = top_makers(findings)
        right, answered = top == truth, np.array([bool(finding.label) for finding in findings])
        listed = [finding.attributes.get("short_list", "").split(", ") for finding in findings]

        def macro_f1(drawn: NDArray[np.intp]) -> float:
            present = np.unique(truth[drawn])
            return float(f1_score(truth[drawn], top[drawn], labels=present, average="macro"))

        accuracy = self.share("accuracy", right)
        f1 = {
            "value": macro_f1(np.arange(len(truth))),
            "interval": bootstrap(macro_f1, list(self._groups)),
        }
        figures = [
            self.share("answers that are right", right[answered], answered, at_least=GATE_RIGHT),
            self.share("films answered", answered, at_least=GATE_ANSWERED),
            accuracy,
            accuracy.model_copy(update={"name": "macro F1", **f1}),
            self.share(
                "short list holds the maker",
                [MAKERS[t] in s for t, s in zip(truth, listed, strict=True)],
            ),
            self.share("short list names one maker", [len(makers) == 1 for makers in listed]),
        ]
        if self.experiment.corpus.public:
            unseen = held_out.folds == 0
            figures.append(
                self.share("accuracy on the fold kept from the finder", right[unseen], unseen)
            )
        return figures

    def unknown_makers(self, architecture: str, calibration: Calibration) -> list[Figure]:
        """Leave each maker out of classifier and references; any answer for its films is wrong."""
        experiment, truth = self.experiment, self.experiment.truth
        if len(set(truth)) < 3:
            return []
        figures, wrong = [], np.zeros(len(truth), bool)
        for maker in np.unique(truth):
            left_out = truth == maker
            model = experiment.train(architecture, f"without-{MAKERS[maker]}", ~left_out)
            for index in np.flatnonzero(left_out):
                finding = decide(experiment.read(model, int(index)), model.references, calibration)
                wrong[index] = bool(finding.label)
            name = f"wrong answers for {MAKERS[maker]}, left out of training"
            figures.append(self.share(name, wrong[left_out], left_out))
        return [self.share("wrong answers for a maker left out of training", wrong), *figures]

    def enrolment(self) -> list[Figure]:
        """Treat each maker as new, with a few films from the other folds as its only references."""
        experiment, truth = self.experiment, self.experiment.truth
        rng = np.random.default_rng(experiment.request.seed)
        hits: dict[bool, list[tuple[int, bool]]] = {True: [], False: []}
        for maker, fold in np.ndindex(len(MAKERS), experiment.folds.max() + 1):
            known = experiment.references(experiment.folds != fold)
            own = known.names == MAKERS[maker]
            enrolled = rng.permutation(known.shapes[own])[:_ENROLLED_FILMS]
            references = known[~own] + References(enrolled, np.full(len(enrolled), "new"))
            for index, shape in experiment.shapes.items():
                if experiment.folds[index] == fold and len(enrolled):
                    hits[truth[index] == maker].append(
                        (index, bool(references.rival(shape, MAKERS)))
                    )
        names = {
            True: f"films of a maker enrolled from {_ENROLLED_FILMS} that are recognised",
            False: "other makers' films taken for the enrolled one",
        }
        return [
            self.share(names[own], [hit for _, hit in cases], [index for index, _ in cases])
            for own, cases in hits.items()
        ]

    def stability(self, held_out: HeldOut) -> list[Figure]:
        """Judge an even sample of the films again, altered, each with its own fold's model."""
        experiment = self.experiment
        count = max(1, round(_ALTERED_FILMS * min(1, experiment.request.effort)))
        sample = np.arange(len(held_out.folds))[:: max(1, len(held_out.folds) // count)]
        before, figures = [held_out.findings[index] for index in sample], []
        for name, alter in ALTERATIONS.items():
            after = []
            for index, fold in zip(sample, held_out.folds[sample], strict=True):
                film = Radiograph.from_array(alter(experiment.corpus.films[index])).pixels
                after.append(
                    held_out.decide(experiment.read_film(held_out.models[fold], film), fold)
                )
            same = [one.label == other.label for one, other in zip(before, after, strict=True)]
            figures += [
                self.share(
                    f"same top maker when {name}", top_makers(before) == top_makers(after), sample
                ),
                self.share(f"same answer or abstention when {name}", same, sample),
            ]
        return figures

    @property
    def _groups(self) -> NDArray[np.str_]:
        return np.array([case.group for case in self.experiment.corpus.cases])
