"""From the frames of a series to one stack of parallel slices, in order."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from condyle_models.acl.frames import Frame, Series, Vector
from condyle_models.pipeline import Side

# Image Type terms of pictures that show no anatomy in a sequence's own contrast. P, R and I are
# the complex components, and F is the fat image of a Dixon sequence.
_NOT_ANATOMY = frozenset(
    {"PHASE", "REAL", "IMAGINARY", "P", "R", "I", "FAT", "F", "PROJECTION IMAGE", "MIP", "ADC"}
    | {"T1 MAP", "T2 MAP", "T1_MAP", "T2_MAP", "T2_STAR_MAP", "SUB", "SUBTRACTION"}
)
WATER_ONLY = frozenset({"W", "WATER"})
_PARALLEL = 0.9995  # The cosine of 1.8°.
_ROUNDING_MM = 0.1
_DRIFT_MM = 3.0


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel frames of one size and contrast, in order along the normal.

    Attributes:
        normal: Points to the patient's left, back or head, whichever is nearest.
        left_out: How many other frames and objects the series has, by reason.
    """

    frames: tuple[Frame, ...]
    normal: Vector
    left_out: Counter[str]

    @property
    def middle(self) -> Frame:
        return self.frames[len(self.frames) // 2]

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(frame.path for frame in self.frames))

    @cached_property
    def positions_mm(self) -> Vector:
        return np.array([frame.centre_mm for frame in self.frames]) @ self.normal

    @property
    def plane(self) -> str:
        return ("sagittal", "coronal", "axial")[np.abs(self.normal).argmax()]

    @property
    def obliquity_deg(self) -> float:
        return float(np.degrees(np.arccos(min(1.0, np.abs(self.normal).max()))))

    @cached_property
    def step_mm(self) -> float:
        """The distance between neighbours, from all of them: any one gap may be a hole."""
        gaps_mm = np.sort(np.diff(self.positions_mm))
        measured_mm = float(gaps_mm[len(gaps_mm) // 4]) if len(gaps_mm) else 0.0
        # Only the header reveals that every second slice is missing. A spacing under the
        # thickness is no guide: some scanners write the gap between slices there.
        stated_mm = abs(self.middle.value("SpacingBetweenSlices") or 0)
        credible = stated_mm >= (self.middle.value("SliceThickness") or np.inf) > 0
        return stated_mm if credible and measured_mm > 1.75 * stated_mm else measured_mm

    @property
    def hole_mm(self) -> float | None:
        """The widest gap between neighbours, if a slice is missing from it."""
        widest_mm = float(np.diff(self.positions_mm).max(initial=0))
        return widest_mm if widest_mm > 1.5 * self.step_mm + _ROUNDING_MM else None

    @cached_property
    def side(self) -> Side | None:
        """The side, where every laterality attribute of every frame agrees."""
        stated = {
            frame.text(keyword).upper()
            for frame in self.frames
            for keyword in ("Laterality", "ImageLaterality", "FrameLaterality")
        }
        # Enhanced MR must give a Frame Laterality, and scanners that know none write "unpaired".
        stated -= {"", "U"}
        return "left" if stated == {"L"} else "right" if stated == {"R"} else None


def assemble(series: Series) -> Stack | None:
    """The series' largest stack, or a sagittal one of half that size. None without slices."""
    left_out = series.left_out.copy()
    groups: list[list[Frame]] = []
    for frame in sorted(series.frames, key=_precedence):
        if "LOCALIZER" in frame.types:
            left_out["localiser"] += 1
        elif frame.types & _NOT_ANATOMY:
            left_out["derived map or projection"] += 1
        elif group := next((g for g in groups if _aligned(g[0], frame)), None):
            group.append(frame)
        else:
            groups.append([frame])
    if not groups:
        return None

    largest = max(len(group) for group in groups)
    fair = [group for group in groups if 2 * len(group) >= largest]
    parallel = max(fair, key=lambda group: (np.abs(_normal(group[0])).argmax() == 0, len(group)))
    normal = _normal(parallel[0])
    contrast = _one_contrast(parallel, normal)
    frames = _one_each_position(contrast, normal)
    left_out += Counter(
        {
            "another plane or size": sum(map(len, groups)) - len(parallel),
            "another echo or contrast": len(parallel) - len(contrast),
            "repeated position": len(contrast) - len(frames),
        }
    )
    return Stack(tuple(frames), normal, left_out)


def _precedence(frame: Frame) -> tuple[float, int, str]:
    """An order that the headers fix, so that file names and arrival never change the result."""
    acquisition = frame.value("TemporalPositionIndex") or frame.value("AcquisitionNumber") or 0
    return acquisition, frame.number, frame.text("SOPInstanceUID")


def _normal(frame: Frame) -> Vector:
    normal = np.cross(frame.across, frame.down)
    return np.asarray(normal * np.sign(normal[np.abs(normal).argmax()]) / np.linalg.norm(normal))


def _aligned(first: Frame, other: Frame) -> bool:
    shift_mm = other.corner_mm - first.corner_mm
    allowed_mm = _DRIFT_MM + 0.02 * np.linalg.norm(shift_mm)
    return bool(
        first.shape == other.shape
        and all(
            abs(a / b - 1) < 0.01 for a, b in zip(first.spacing_mm, other.spacing_mm, strict=True)
        )
        and min(first.down @ other.down, first.across @ other.across) > _PARALLEL
        and max(abs(shift_mm @ first.down), abs(shift_mm @ first.across)) < allowed_mm
    )


def _one_contrast(frames: list[Frame], normal: Vector) -> list[Frame]:
    """Of contrasts that share positions: the fullest, then water only, then the longest echo."""
    if len(_one_each_position(frames, normal)) == len(frames):
        return frames
    contrasts: defaultdict[tuple[int, frozenset[str]], list[Frame]] = defaultdict(list)
    for frame in frames:
        contrasts[round(frame.echo_ms or 0), frame.types].append(frame)
    return max(
        contrasts.values(),
        key=lambda group: (
            len(_one_each_position(group, normal)),
            bool(group[0].types & WATER_ONLY),
            group[0].echo_ms or 0,
        ),
    )


def _one_each_position(frames: list[Frame], normal: Vector) -> list[Frame]:
    """Sort along the normal. Of frames at one position, the first given is kept."""
    positions_mm = np.array([frame.centre_mm for frame in frames]) @ normal
    order = np.argsort(positions_mm)
    starts = np.flatnonzero(np.diff(positions_mm[order]) > 1.5 * _ROUNDING_MM) + 1
    return [frames[same.min()] for same in np.split(order, starts)]
