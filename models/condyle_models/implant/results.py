"""Write the results page: `python -m condyle_models.implant.results DATA OUT PAGE`.

OUT is the folder that `condyle train implant` was given. Its checkpoints are resumed, so only the
comparisons that the card lacks are trained here: random folds, and the papers' networks.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Plot
from sklearn.metrics import ConfusionMatrixDisplay

from condyle_models.implant.classifier_training import ALIGNED, ARCHITECTURES, EPOCHS
from condyle_models.implant.evaluation import Evaluation, top_makers
from condyle_models.implant.experiment import Experiment, HeldOut
from condyle_models.implant.recipe import prepare
from condyle_models.implant.statement import MAKERS
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Figure
from condyle_models.training.request import TrainingRequest
from condyle_models.training.statistics import assign_folds

_CONFIDENCE_BINS = (0, 0.6, 0.8, 0.9, 0.97, 1.01)


def write_page(request: TrainingRequest, page: Path) -> None:
    card = Bundle.open(request.out).card
    experiment = prepare(request)
    _plot(
        experiment.cross_validate(card.architecture, "fold", experiment.folds),
        page.with_suffix(".png"),
    )
    sections = [
        "# Shoulder implant results",
        f"Model version {card.version}, {card.evidence}. These commands make this page:",
        f"```\n{card.command}\npython -m condyle_models.implant.results DATA DIR PAGE\n```",
        "## On the card",
        card.method,
        _table(card.figures),
        f"![Confusion matrix and reliability of the held-out scores]({page.stem}.png)",
        "## Beside the papers",
        "Random folds can put one patient on both sides, as the papers' folds may. The networks "
        "are compared on one grouped split, whose test fold the finder never saw. Their "
        "schedules are what two cores allow, far short of the papers' own: IMFC-Net's authors "
        "report 89.09% on random folds.",
        _table([_random_folds(experiment), *_architectures(experiment)]),
        "## Routing",
        "These films went straight to the pipeline. [The router's page](router.md#figures) says "
        "how many it misses, and how many other films it sends here.",
    ]
    page.write_text("\n\n".join(sections) + "\n", encoding="utf-8")


def _random_folds(experiment: Experiment) -> Figure:
    singly = [str(index) for index in range(len(experiment.truth))]
    folds = assign_folds(list(experiment.truth), singly, experiment.request.folds)
    top = top_makers(experiment.cross_validate(ALIGNED, "random", folds).findings)
    return Evaluation(experiment).share("accuracy on random folds", top == experiment.truth)


def _architectures(experiment: Experiment) -> list[Figure]:
    test, figures = np.flatnonzero(experiment.folds == 0), []
    for architecture in ARCHITECTURES:
        model = experiment.train(architecture, "fold-0", experiment.folds != 0)
        readings = [experiment.read(model, int(index)) for index in test]
        top = np.array([reading.logits.argmax() if reading else -1 for reading in readings])
        name = f"accuracy of `{architecture}` after {EPOCHS[architecture]} epochs"
        figures.append(Evaluation(experiment).share(name, top == experiment.truth[test], test))
    return figures


def _table(figures: Sequence[Figure]) -> str:
    rows = ["| Figure | Value | 95% interval | n | Films | Gate |", "|---|--:|--:|--:|---|---|"]
    for figure in figures:
        interval = "–".join(f"{bound * 100:.1f}" for bound in figure.interval or ())
        gate = f"at least {figure.at_least:.0%}" if figure.at_least else ""
        name = figure.name[0].upper() + figure.name[1:]
        rows.append(
            f"| {name} | {figure.value:.1%} | {interval} | {figure.n} | {figure.data} | {gate} |"
        )
    return "\n".join(rows)


def _plot(held_out: HeldOut, path: Path) -> None:
    top = top_makers(held_out.findings)
    found = top >= 0
    plot = Plot(figsize=(9, 4), layout="constrained")
    confusion, reliability = plot.subplots(1, 2)
    ConfusionMatrixDisplay.from_predictions(
        held_out.truth[found], top[found], labels=range(len(MAKERS)), display_labels=MAKERS,
        cmap="Blues", colorbar=False, ax=confusion,
    )  # fmt: skip
    title = f"Held-out films (no implant found on {np.count_nonzero(~found)})"
    confusion.set(title=title, xlabel="Top score", ylabel="Maker")

    confidence = np.array([finding.confidence or 0 for finding in held_out.findings])[found]
    right, bins = (top == held_out.truth)[found], np.digitize(confidence, _CONFIDENCE_BINS)
    reliability.plot((0.3, 1), (0.3, 1), color="grey", linestyle=":")
    for inside in (bins == number for number in np.unique(bins)):
        point = (confidence[inside].mean(), right[inside].mean())
        reliability.plot(*point, "o", color="tab:blue")
        reliability.annotate(str(inside.sum()), point, (4, -13), textcoords="offset points")
    reliability.set(
        title="Reliability (films in each bin)", xlabel="Top score", ylabel="Share right"
    )
    plot.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("data", "out", "page"):
        parser.add_argument(argument, type=Path)
    given = parser.parse_args()
    write_page(TrainingRequest(given.data, given.out), given.page)
