"""Finds the ligament in a series or in one slice, and says whether there is a knee at all."""

from dataclasses import dataclass

import cv2
import numpy as np

from condyle_models.acl.intensity import network_input
from condyle_models.acl.volume import Pixels, Volume, resample
from condyle_models.errors import UnreadableImageError
from condyle_models.runtime.network import Network

FINDER = "acl-finder"
FINDER_FILE = "finder.onnx"
PIXEL_MM = 1.25

_CELL_MM = 2 * PIXEL_MM
# (step, reach from the middle slice). Most series need only the first sweep, but a slender
# ligament can lie between its probes, and a knee need not be in the middle of its stack.
_SWEEPS_MM = ((6, 12), (3, 12), (6, np.inf), (3, np.inf))
_REFINE_STEP_MM = 3.0
_PLAIN_LIGAMENT_MM2 = 130.0
_LEAST_LIGAMENT_MM2 = 50.0
_LEAST_BONE_MM2 = 700.0
_BARE_SIDES_PX = (104, 80, 128)
_LEAST_BARE_PX, _MOST_BARE_PX = 48, 4400
_CONSTANT = "every pixel has the same value"


@dataclass(frozen=True)
class Spot:
    """The ligament in one slice, in that slice's pixels from its top left corner."""

    row: float
    column: float
    box: tuple[float, float, float, float]
    """Top, left, bottom, right."""


@dataclass(frozen=True)
class Location:
    """The ligament in a series. `index` is the slice that shows most of it."""

    index: int
    position_mm: float
    spot: Spot


@dataclass(frozen=True)
class Sighting:
    is_knee: bool
    ligament: Location | None = None


@dataclass(frozen=True)
class Finder:
    network: Network

    def search(self, volume: Volume) -> Sighting:
        """Probe the middle of the stack, the rest only if need be, then climb to the best slice."""
        maps: dict[int, Pixels] = {}

        def probe(positions_mm: Pixels | list[float]) -> int:
            if new := sorted({volume.nearest(at) for at in positions_mm} - maps.keys()):
                scale = volume.pixel_mm / PIXEL_MM
                maps.update(
                    zip(
                        new,
                        self._maps([resample(volume.section(i), scale) for i in new]),
                        strict=True,
                    )
                )
            return max(maps, key=lambda index: _area_mm2(maps[index][0]))

        middle_mm = volume.positions_mm[len(volume) // 2]
        for step_mm, reach_mm in _SWEEPS_MM:
            steps = int(min(reach_mm, np.ptp(volume.positions_mm)) / step_mm)
            best = probe(middle_mm + step_mm * np.arange(-steps, steps + 1))
            is_knee = any(map(_shows_joint, maps.values()))
            if is_knee and _area_mm2(maps[best][0]) >= _PLAIN_LIGAMENT_MM2:
                break
            if reach_mm == np.inf and not is_knee:
                if not any(np.ptp(volume.section(index)) for index in maps):
                    raise UnreadableImageError(_CONSTANT)
                return Sighting(is_knee=False)

        previous = None
        while best != previous:
            at_mm = volume.positions_mm[best]
            previous, best = best, probe([at_mm - _REFINE_STEP_MM, at_mm + _REFINE_STEP_MM])
        if _area_mm2(maps[best][0]) < _LEAST_LIGAMENT_MM2 or not _shows_joint(maps[best]):
            return Sighting(is_knee=True)
        near = [i for i in maps if abs(volume.positions_mm[i] - at_mm) < 2 * _REFINE_STEP_MM]
        weights = [_area_mm2(maps[index][0]) for index in near]
        position_mm = float(np.average(volume.positions_mm[near], weights=weights))
        spot = _spot(maps[best][0], _CELL_MM / volume.pixel_mm)
        return Sighting(True, Location(best, position_mm, spot))

    def point(self, pixels: Pixels) -> Spot:
        """The likeliest place in a bare picture, whose scale and way up are unknown."""
        side = max(pixels.shape)
        if min(pixels.shape) < _LEAST_BARE_PX or side > _MOST_BARE_PX:
            raise UnreadableImageError(
                f"a slice must be {_LEAST_BARE_PX} to {_MOST_BARE_PX} pixels wide"
            )
        if not np.ptp(pixels):
            raise UnreadableImageError(_CONSTANT)
        margins = [(0, side - length) for length in pixels.shape]
        square = np.pad(pixels, margins, constant_values=pixels.min())
        sized = [resample(square, side_px / side) for side_px in _BARE_SIDES_PX]
        # The network was taught to see no bones in a knee that is turned or mirrored.
        turned = self._maps([_turn(sized[0], turn) for turn in range(8)])
        turn = int(turned[:, 1:3].sum(axis=(2, 3)).prod(axis=1).argmax())
        ligaments = [turned[turn, 0], *(self._maps([_turn(s, turn)])[0, 0] for s in sized[1:])]
        cells = max(_BARE_SIDES_PX) // 2
        mean = np.mean([cv2.resize(ligament, (cells, cells)) for ligament in ligaments], axis=0)
        upright = np.rot90(mean, -turn)
        return _spot(np.ascontiguousarray(upright.T if turn >= 4 else upright), side / cells)

    def _maps(self, slices: list[Pixels]) -> Pixels:
        """Probabilities as (slice, map, row, column), a cell to each 2 × 2 pixels."""
        batch = np.stack([network_input(pixels) for pixels in slices])[:, None]
        rows, columns = batch.shape[2:]
        logits = self.network(batch)[0][..., : -(-rows // 2), : -(-columns // 2)]
        return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def _turn(pixels: Pixels, turn: int) -> Pixels:
    return np.rot90(pixels.T if turn >= 4 else pixels, turn)


def _area_mm2(probabilities: Pixels) -> float:
    """Squares count the sure cells and not the haze."""
    return float(np.square(probabilities).sum()) * _CELL_MM**2


def _shows_joint(maps: Pixels) -> bool:
    return min(_area_mm2(maps[1]), _area_mm2(maps[2])) >= _LEAST_BONE_MM2


def _spot(ligament: Pixels, px_per_cell: float) -> Spot:
    """The centroid and bounds of the patch around the map's peak."""
    smooth = cv2.GaussianBlur(ligament, (0, 0), 1)
    _, patches = cv2.connectedComponents((smooth >= 0.4 * smooth.max()).astype(np.uint8))
    inside = patches == patches.flat[smooth.argmax()]
    cells = np.argwhere(inside)
    row, column = (np.average(cells, 0, smooth[inside] ** 2 + 1e-12) + 0.5) * px_per_cell
    (top, left), (bottom, right) = cells.min(0) * px_per_cell, (cells.max(0) + 1) * px_per_cell
    return Spot(float(row), float(column), (float(top), float(left), float(bottom), float(right)))
