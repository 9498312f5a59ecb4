"""Images from the pipelines' simulators that are too slow to draw afresh for each batch."""

import numpy as np
from numpy.random import Generator

from condyle_models.acl.phantom.contrast import Weighting
from condyle_models.acl.phantom.parametric import parametric_knee
from condyle_models.acl.phantom.scan import SAGITTAL, Plane, draw_patient, draw_protocol, scan
from condyle_models.knee.simulation import draw_knee
from condyle_models.routing.router import Film


def draw_knees(rng: Generator, count: int) -> list[Film]:
    """Simulated laterals, from perfect to badly rotated."""
    return [
        draw_knee(
            rng,
            posterior_offset_mm=rng.uniform(0, 28),
            distal_offset_mm=abs(rng.normal(0, 7)),
            flexion_deg=rng.uniform(5, 60),
            mm_per_px=0.7,
        ).film
        for _ in range(count)
    ]


def draw_mr_slices(rng: Generator, count: int) -> list[Film]:
    """Sagittal knee MR in every weighting. Saved as a picture, it resembles a lateral knee."""
    slices = []
    for index in range(count):
        if index % 20 == 0:
            anatomy = parametric_knee(rng)
        centre_mm = rng.normal(0, (12, 8, 8)).astype(np.float32)
        plane = Plane(centre_mm, SAGITTAL, 224, rng.uniform(0.6, 0.85), thickness_mm=3)
        protocol = draw_protocol(rng, list(Weighting)[index % len(Weighting)])
        pixels = scan(rng, draw_patient(rng, anatomy, "normal"), protocol, plane).pixels
        slices.append(pixels / pixels.max())
    return slices
