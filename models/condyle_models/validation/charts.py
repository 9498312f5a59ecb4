"""The report's charts, as SVG. A case without scores has no place in either."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from condyle_models.training.statistics import auc, bootstrap, share
from condyle_models.validation.study import Arm

_STYLES: list[dict[str, Any]] = [
    {"color": "#0b62b8", "zorder": 3},
    {"color": "#b0741a", "ls": "--"},
]
_BINS = (0, 0.5, 0.7, 0.85, 0.95, 1.01)


def roc_chart(arms: Sequence[Arm], label: str) -> str | None:
    figure, axes = _square(f"ROC: {label} against the rest", "1 − specificity", "Sensitivity")
    for arm, style in zip(arms, _STYLES, strict=False):
        if curve := _roc(arm, label):
            axes.plot(*curve[:2], label=curve[2], **style)
    return _svg(figure, axes)


def calibration_chart(arms: Sequence[Arm]) -> str | None:
    figure, axes = _square("Calibration, with 95% intervals", "Top score", "Share right")
    for arm, style in zip(arms, _STYLES, strict=False):
        scored = [one for one in arm.judged if one.finding.scores]
        scores = np.array([one.finding.scores[one.top] for one in scored])
        right, bins = np.array([one.top_is_right for one in scored]), np.digitize(scores, _BINS)
        if scored:
            members = [bins == one for one in np.unique(bins)]
            said, was = (np.array([v[m].mean() for m in members]) for v in (scores, right))
            low, high = np.array([share("", right[m], "real").interval for m in members]).T
            error = np.average(abs(said - was), weights=[m.sum() for m in members])
            name = f"Mean gap {error:.2f}: {arm.card.version}"
            axes.plot(said, was, marker="o", markersize=4, label=name, **style)
            axes.vlines(said, low, high, color=style["color"], alpha=0.35)
    return _svg(figure, axes)


def _roc(arm: Arm, label: str) -> tuple[np.ndarray, np.ndarray, str] | None:
    scored = [one for one in arm.judged if one.finding.scores]
    truth = np.array([one.is_a(label) for one in scored], bool)
    scores = np.array([one.score_of(label) for one in scored])
    if truth.all() or not truth.any():
        return None
    groups = [one.case.group for one in scored]
    interval = bootstrap(lambda drawn: auc(truth[drawn], scores[drawn]), groups)
    ends = " ({:.2f} to {:.2f})".format(*interval) if interval else ""
    false, true, _ = roc_curve(truth, scores)
    return false, true, f"AUC {auc(truth, scores):.2f}{ends}: {arm.card.version}"


def _square(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure((3.5, 3.9), layout="constrained")
    axes = figure.add_subplot(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up)
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.plot((0, 1), (0, 1), color="#ccd3db", linewidth=1)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _svg(figure: Figure, axes: Axes) -> str | None:
    if not axes.get_legend_handles_labels()[1]:
        return None
    figure.legend(loc="outside lower left", frameon=False, fontsize=8.5)
    with io.StringIO() as text, rc_context({"svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None})
        return "<svg" + text.getvalue().partition("<svg")[2]
