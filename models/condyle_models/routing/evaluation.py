"""Sets the router's threshold, and measures a bundle on films that it has not met."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.imaging.radiograph import Radiograph
from condyle_models.routing.corpus import Specimen, read_film
from condyle_models.routing.lessons import (
    OTHER_JOINTS,
    Subject,
    other_joint,
    sort_into_pools,
    staged,
    whole,
)
from condyle_models.routing.router import LABELS, OTHER, Router
from condyle_models.runtime.card import Data, Figure
from condyle_models.training.statistics import share

MAX_ROUTED, MAX_MISSED = 0.01, 0.05
_AIMED_MISSED = 0.03
_THRESHOLDS = np.arange(50, 96) / 100
_CLOSE_UPS = 4
_CHANGES: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "enlarged to 3,000 px": lambda grey: cv2.resize(
        grey, [n * 3000 // max(grey.shape) for n in grey.shape[::-1]]
    ),
    "framed 1.6 times as wide": lambda grey: np.pad(
        grey, [(n * 3 // 10,) * 2 for n in grey.shape], "linear_ramp"
    ),
    "turned a quarter": np.rot90,
    "inverted": lambda grey: 255 - grey,
}


def choose_threshold(scores: NDArray[np.float64], truth: NDArray[np.intp]) -> float:
    """The threshold at which both kinds of error, each against its limit, sum to the least."""
    other = LABELS.index(OTHER)
    own = truth != other
    routed = scores[~own, :other].max(axis=1)[:, None] >= _THRESHOLDS
    missed = scores[own, truth[own]][:, None] < _THRESHOLDS
    cost = routed.mean(axis=0) / MAX_ROUTED + missed.mean(axis=0) / _AIMED_MISSED
    # A few hundred films make a ragged curve, so the middle of its floor is taken.
    return float(np.median(_THRESHOLDS[cost <= 1.1 * cost.min()]))


def restaged(subjects: Iterable[Subject], seed: int) -> Iterable[Radiograph]:
    """Each film once, reframed and reprocessed as in training."""
    rng = np.random.default_rng(seed)
    return (staged(rng, partial(whole, subject=subject)) for subject in subjects)


def measure(router: Router, subjects: Sequence[Subject], data: Data) -> list[Figure]:
    """The release gate, its errors by subject, and the same films made harder."""
    specimens = [subject.specimen for subject in subjects]
    own = np.array([specimen.case.label != OTHER for specimen in specimens])
    wrong = _errors(router, specimens, (read_film(s.case.file) for s in specimens))
    figures = [
        share("other films routed", wrong[~own], data, at_most=MAX_ROUTED),
        share("own films missed", wrong[own], data, at_most=MAX_MISSED),
    ]
    about = np.array([_subject(specimen) for specimen in specimens])
    for error, films in (("missed", own), ("routed", ~own)):
        for name in sorted(set(about[films])):
            figures.append(share(f"{error}: {name}", wrong[about == name], data))
    wrong = _errors(router, specimens, restaged(subjects, seed=0))
    return [
        *figures,
        share("other films routed, restaged", wrong[~own], "simulated"),
        share("own films missed, restaged", wrong[own], "simulated"),
        *_changed(router, [subjects[i] for i in np.flatnonzero(own).tolist()]),
        *_close_ups(router, subjects),
    ]


def share_routed(name: str, router: Router, files: Iterable[Path]) -> Figure:
    """Of real images that belong to no pipeline, how many are sent to one."""
    routes = (router.route(read_film(file)) for file in files)
    return share(name, [route.pipeline is not None for route in routes], "real")


def _changed(router: Router, subjects: Sequence[Subject]) -> Iterable[Figure]:
    specimens = [subject.specimen for subject in subjects]
    for name, change in _CHANGES.items():
        films = (Radiograph.from_array(change(subject.grey)) for subject in subjects)
        yield share(f"own films missed, {name}", _errors(router, specimens, films), "simulated")


def _close_ups(router: Router, subjects: Sequence[Subject]) -> Iterable[Figure]:
    """Real metal is rare in the test films, and most of their joints are framed wide."""
    rng, pools = np.random.default_rng(0), sort_into_pools(subjects)
    for kind in OTHER_JOINTS:
        if joints := pools[kind] * _CLOSE_UPS:
            films = (staged(rng, partial(other_joint, subject=joint)) for joint in joints)
            wrong = _errors(router, [joint.specimen for joint in joints], films)
            yield share(f"routed, restaged close up: {kind.replace('_', ' ')}", wrong, "simulated")


def _subject(specimen: Specimen) -> str:
    """FracAtlas files its elbows under hands, so they are known by their marked joints."""
    return "elbows" if any(joint.kind == "elbow" for joint in specimen.joints) else specimen.subject


def _errors(
    router: Router, specimens: Sequence[Specimen], films: Iterable[Radiograph]
) -> NDArray[np.bool_]:
    labels = [router.route(film).pipeline or OTHER for film in films]
    return np.asarray(np.array(labels) != [specimen.case.label for specimen in specimens])
