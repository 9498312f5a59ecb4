"""Turns the tracer's doubt into a standard error."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from condyle_models.knee.geometry import Array
from condyle_models.knee.learning.real import Lateral, load
from condyle_models.knee.measuring import standard_errors
from condyle_models.knee.tracer import Tracer


def calibrate(tracer: Tracer, laterals: Sequence[Lateral]) -> dict[str, float]:
    """The likeliest error model, on real films whose readings no network was trained on."""
    misses, tracings = [], []
    for lateral in laterals:
        if lateral.offsets_mm is not None:
            tracing = tracer.trace(load(lateral.file), lateral.pose)
            rescale = lateral.pose.px_per_mm / tracing.pose.px_per_mm
            misses.append(tracing.offsets_mm - lateral.offsets_mm * rescale)
            tracings.append(tracing)

    def surprise(model: Array) -> float:
        errors = np.array([standard_errors(tracing, *model) for tracing in tracings])
        return float(np.mean(np.log(errors) + (np.array(misses) / errors) ** 2 / 2))

    bounds = {"error_floor_mm": (0.3, 30), "error_per_doubt": (0.3, 10), "axis_error": (0, 1)}
    model = minimize(surprise, (1, 1, 0.1), bounds=list(bounds.values())).x
    return dict(zip(bounds, model.round(3).tolist(), strict=True))
