"""The finder's release gate on real slices, and its other figures on phantoms."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from condyle_models.acl.finder import Finder
from condyle_models.acl.grader import GRADES
from condyle_models.acl.phantom.anatomy import Anatomy
from condyle_models.acl.phantom.other_parts import head, other_joint, spine
from condyle_models.acl.phantom.parametric import parametric_knee
from condyle_models.acl.training.phantom_exams import whole_volume
from condyle_models.imaging.files import read_picture
from condyle_models.runtime.card import Figure
from condyle_models.training.statistics import bootstrap, share

CROPS_A_SLICE = 5
_CROP_SIDE = 0.7
_SHIFT = (0.10, 0.15)
_GATE = 0.8
_WITHIN_MM = 3.0


def real_figures(finder: Finder, folder: Path) -> list[Figure]:
    """Score `images/NAME.png` against `masks/NAME.png`, each slice the way up it is stored."""
    rng = np.random.default_rng(0)
    found, centre = [], []
    for image in sorted((folder / "images").glob("*.png")):
        pixels = read_picture(image).astype(np.float32)
        mask = read_picture(folder / "masks" / image.name) > 0
        for _ in range(CROPS_A_SLICE):
            window = off_centre_window(rng, mask.shape)
            spot, inside = finder.point(pixels[window]), mask[window]
            row, column = np.minimum(
                [int(spot.row), int(spot.column)], np.subtract(inside.shape, 1)
            )
            found.append(inside[row, column])
            centre.append(inside[inside.shape[0] // 2, inside.shape[1] // 2])
    return [
        _by_slice("point inside the mask, off-centre crops", np.array(found), _GATE),
        _by_slice("the same, always pointing at the centre", np.array(centre), None),
    ]


def off_centre_window(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """70% of each side, moved 10–15% of it in any direction. The mask has no say."""
    angle, shift = rng.uniform(0, 2 * np.pi), rng.uniform(*_SHIFT)
    corner = (1 - _CROP_SIDE) / 2 + shift * np.array([np.sin(angle), np.cos(angle)])
    (top, left), (bottom, right) = (
        np.round(at * shape).astype(int) for at in (corner, corner + _CROP_SIDE)
    )
    return slice(top, bottom), slice(left, right)


def phantom_figures(finder: Finder, atlas: Anatomy, count: int) -> list[Figure]:
    rng = np.random.default_rng([0, 2])
    near, refused = [], []
    for index in range(count):
        knee = atlas if index % 2 else parametric_knee(rng)
        ligament = finder.search(whole_volume(rng, knee, GRADES[index % 3])).ligament
        true_mm = np.mean(knee.footprints_mm or 0, axis=0)[0]
        near.append(ligament is not None and abs(ligament.position_mm - true_mm) <= _WITHIN_MM)
        other = (head, spine, other_joint)[index % 3](rng)
        refused.append(not finder.search(whole_volume(rng, other, "normal")).is_knee)
    return [
        share(f"slice within {_WITHIN_MM:g} mm of the ligament's middle", near, "simulated"),
        share("heads, spines and other joints refused", refused, "simulated"),
    ]


def _by_slice(name: str, hits: NDArray[np.bool_], at_least: float | None) -> Figure:
    slices = hits.reshape(-1, CROPS_A_SLICE).mean(axis=1)
    interval = bootstrap(
        lambda drawn: float(slices[drawn].mean()), list(map(str, range(len(slices))))
    )
    return Figure(
        name=name,
        value=float(slices.mean()),
        n=len(slices),
        data="real",
        interval=interval,
        at_least=at_least,
    )
