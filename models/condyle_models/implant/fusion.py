"""One answer from several views of one shoulder."""

from collections.abc import Sequence
from statistics import geometric_mean

from condyle_models.finding import Finding, Status

_LEAST_SCORE = 1e-6
_LEAST_CONFIDENCE = 0.75


def fuse(findings: Sequence[Finding]) -> Finding:
    """Name a maker if a view does, no view names another, and the views together bear it out.

    Views of one implant err together, so their scores are averaged and not multiplied: the fused
    answer is never surer than its surest view.
    """
    views = [finding for finding in findings if finding.scores]
    if len(views) < 2:
        return (views or findings)[0]
    means = {
        maker: geometric_mean(max(view.scores[maker], _LEAST_SCORE) for view in views)
        for maker in views[0].scores
    }
    scores = {maker: round(mean / sum(means.values()), 4) for maker, mean in means.items()}
    ranked = sorted(scores, key=lambda maker: -scores[maker])
    listed = {name for view in views for name in view.attributes.get("short_list", "").split(", ")}
    short_list = ", ".join(maker for maker in ranked if maker in listed or maker == ranked[0])
    named = {view.label for view in views if view.label}

    reason = None
    if enrolled := [view for view in views if "resembles" in view.attributes]:
        reason = enrolled[0].reason
    elif not named:
        reason = max(views, key=lambda view: view.confidence or 0).reason
    elif named != {ranked[0]} or scores[ranked[0]] < _LEAST_CONFIDENCE:
        reason = f"the views disagree; short list: {short_list}"
    return Finding(
        pipeline=views[0].pipeline,
        status=Status.ABSTAINED if reason else Status.OK,
        label=None if reason else ranked[0],
        confidence=scores[ranked[0]],
        scores=scores,
        attributes={"short_list": short_list, "views": str(len(views))},
        reason=reason,
        model=views[0].model,
    )
