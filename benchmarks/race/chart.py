"""Where Condyle's time goes, by its own metrics, and how a knee's time grows with its size."""

from collections import Counter

import numpy as np
from matplotlib.figure import Figure
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.race.heats import in_turns

_ROUNDS = 10
_STAGES = {"receive": "#7aa6c2", "wait": "#c9c9c9", "analyse": "#1f5f8b", "deliver": "#e0a33e"}
_KINDS = {"knee": "Knee", "implant": "Implant", "acl": "ACL, 24 slices"}
_HEIGHTS_PX = (1000, 2000, 3000, 4300, 6500, 9500)


def draw(contenders, pacs, folder, path):
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    stages, growth = figure.subplots(1, 2)

    spent = [_stage_ms(contenders[0], pacs, folder, kind) for kind in _KINDS]
    left = np.zeros(len(spent))
    for stage, colour in _STAGES.items():
        widths = [times[stage] for times in spent]
        bars = stages.barh(list(_KINDS.values()), widths, left=left, color=colour, label=stage)
        labels = [f"{ms:.0f}" if ms > 9 else "" for ms in widths]
        stages.bar_label(bars, labels, label_type="center", color="white")
        left += widths
    stages.invert_yaxis()
    stages.set(title="Where Condyle's time goes", xlabel="ms; the alert leaves after analyse")
    stages.legend(frameon=False)

    megapixels = [0.8 * rows**2 / 1e6 for rows in _HEIGHTS_PX]
    alerts = [in_turns(contenders, pacs, folder, "knee", 3, rows=n)[0] for n in _HEIGHTS_PX]
    for name, times in zip(("Condyle", "Rival"), np.median(alerts, 2).T, strict=True):
        growth.plot(megapixels, times, "o-", label=name)
    growth.set(title="Knee: C-STORE start to alert", xlabel="megapixels", ylabel="ms")
    growth.set_ylim(0)
    growth.legend(frameon=False)
    for axes in (stages, growth):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def _stage_ms(condyle, pacs, folder, kind):
    """The mean for a study. Receiving is summed over its slices; delivery is of one report."""
    in_turns([condyle], pacs, folder, kind, 1)
    before = _samples(condyle)
    in_turns([condyle], pacs, folder, kind, _ROUNDS - 1)
    added = _samples(condyle) - before
    counts = {stage: added[stage, "count"] for stage in _STAGES} | {"receive": _ROUNDS}
    return {stage: 1000 * added[stage, "sum"] / count for stage, count in counts.items()}


def _samples(condyle):
    totals = Counter()
    for family in text_string_to_metric_families(condyle.http.get("/metrics").text):
        for sample in family.samples if family.name == "condyle_stage_seconds" else ():
            totals[sample.labels["stage"], sample.name.rpartition("_")[2]] += sample.value
    return totals
