"""Traces both condyles, starting from a rough pose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from condyle_models.knee import geometry, views
from condyle_models.knee.geometry import RAY_ANGLES, Array, Pose, nudge
from condyle_models.runtime.network import softmax

SUMMARY_UNITS = np.array([4, 4, 0.08, 0.12, 0.5, 5, 5])
"""The network states, in these units: the true frame's x and y (mm), log scale and turn; the
flexion; the posterior and distal offsets. The logits of metal and of a cut-off joint follow."""

# The last look is taken from slightly different places. They err differently, so they are pooled.
_GLANCES = tuple(
    nudge(np.array(shift), scale, turn)
    for shift, scale, turn in (((0, 0), 1, 0), ((1, -1), 0.96, 0.06), ((-1, 1), 1.04, -0.06))
)


@dataclass(frozen=True)
class Tracing:
    """Lengths are nominal millimetres in the frame of `pose`; pairs are (posterior, distal).

    Attributes:
        offsets_mm: The gaps between the outlines' tangents.
        doubt_mm: How unsure those are, before calibration.
        blur_mm: How widely the network spread its answer along a typical ray.
        metal: The probability of metal over the condyles.
        cut_off: The probability that the joint runs off the film.
    """

    pose: Pose
    outlines_mm: Array
    offsets_mm: Array
    doubt_mm: Array
    blur_mm: float
    flexion: float
    metal: float
    cut_off: float


class Tracer:
    def __init__(self, network: Callable[[Array], Sequence[Array]]) -> None:
        self._network = network

    def trace(self, film: Array, rough: Pose) -> Tracing:
        view = views.close_up(film, rough)
        frame = nudge(np.zeros(2))
        for _ in range(2):
            _, (summary,) = self._look(view, [frame])
            x, y, zoom, turn = summary[:4] * SUMMARY_UNITS[:4]
            frame = frame.after(nudge(np.array([x, y]), np.exp(zoom), turn))

        logits, summaries = self._look(view, [frame.after(glance) for glance in _GLANCES])
        radii, spreads = _edges(logits)
        in_frame = [
            geometry.ray_radii(glance.to_pixels(geometry.outline_points(edges)))
            for glance, edges in zip(_GLANCES, radii, strict=True)
        ]
        spread = np.sqrt((spreads**2).mean(axis=0) + np.var(in_frame, axis=0))
        outlines = geometry.outline_points(_smooth(*untangle(np.mean(in_frame, axis=0), spread)))
        offsets = geometry.offsets(outlines)

        *_, flexion, posterior, distal = summaries[:, :-2].mean(axis=0) * SUMMARY_UNITS
        at_tangents = np.hypot(*spread)[outlines.argmax(axis=1)].mean(axis=0)
        doubt = np.hypot(at_tangents, offsets - (posterior, distal))
        metal, cut_off = (1 + np.tanh(summaries[:, -2:].mean(axis=0) / 2)) / 2
        return Tracing(
            pose=rough.after(frame),
            outlines_mm=outlines,
            offsets_mm=offsets,
            doubt_mm=doubt,
            blur_mm=float(spread.mean()),
            flexion=float(flexion),
            metal=float(metal),
            cut_off=float(cut_off),
        )

    def _look(self, view: views.View, frames: Sequence[Pose]) -> Sequence[Array]:
        return self._network(
            np.stack([views.unroll(view.pixels, view.pose.after(f)) for f in frames])
        )


def _edges(logits: Array) -> tuple[Array, Array]:
    """Each edge's radius, drawn towards the likeliest one, and the spread about it."""
    radii = softmax(logits, temperature=0.5) @ views.RADII_MM
    spreads = (softmax(logits) * np.abs(views.RADII_MM - radii[..., None])).sum(axis=-1)
    return radii, spreads


def _crossings() -> Array:
    """Every way for two outlines to change places at most twice, as a sign on each ray."""
    rays = np.arange(len(RAY_ANGLES))
    pairs = [(0, 0), *combinations(range(1, len(rays) + 1), 2)]
    return np.array([np.where((first <= rays) & (rays < last), -1, 1) for first, last in pairs])


_SIGNS = _crossings()
_APART = RAY_ANGLES[:, None] - RAY_ANGLES
# The gap between two shifted copies of a curve is a sinusoid; anatomy adds gentle bumps to it.
_GAP_PRECISION = np.linalg.inv(
    64 * np.cos(_APART) + 2 * np.exp(-0.5 * (_APART / 0.45) ** 2) + 0.3 * np.eye(len(RAY_ANGLES))
)
_BENDS = np.diff(np.eye(len(RAY_ANGLES)), 3, axis=0)


def untangle(edges_mm: Array, spreads_mm: Array) -> tuple[Array, Array]:
    """From inner and outer edges to one curve a condyle, crossing where that is most natural."""
    gaps = _SIGNS * (edges_mm[1] - edges_mm[0])
    swapped = _SIGNS[((gaps @ _GAP_PRECISION) * gaps).sum(axis=1).argmin()] < 0
    return np.where(swapped, edges_mm[::-1], edges_mm), np.where(
        swapped, spreads_mm[::-1], spreads_mm
    )


def _smooth(radii_mm: Array, spreads_mm: Array) -> Array:
    """Let sure rays carry the outline across unsure ones (a weighted Whittaker smoother)."""
    weights = 1 / spreads_mm**2
    systems = weights[..., None] * np.eye(len(RAY_ANGLES)) + 4 * _BENDS.T @ _BENDS
    return np.asarray(np.linalg.solve(systems, (weights * radii_mm)[..., None])[..., 0])
