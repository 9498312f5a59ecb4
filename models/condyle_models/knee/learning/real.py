"""The public radiographs, and the model-labelled tables beside this package that describe them."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from condyle_models.errors import CondyleError
from condyle_models.imaging.files import read_picture
from condyle_models.knee.geometry import Array, Facing, Pose, direction
from condyle_models.knee.learning.examples import Scene, to_bytes

LABELS = Path(__file__).parents[1] / "labels"
_SCENE_SIDE_PX = 512
_LIMBS = ("elbow", "ankle", "foot", "wrist", "hand", "shoulder", "forearm", "hip", "other")


@dataclass(frozen=True)
class Reading:
    """The mean of a test film's readings. Offsets are None where there was nothing to measure."""

    file: Path
    group: str
    mm_per_px: float
    facing: Facing
    offsets_mm: Array | None
    each_mm: Array | None


@dataclass(frozen=True)
class Lateral:
    """A lateral knee for training. Some have a reading, in nominal mm, kept for calibration."""

    file: Path
    pose: Pose
    offsets_mm: Array | None


def read_table(path: Path) -> list[dict[str, str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    except OSError as error:
        raise CondyleError(f"cannot read {path}: {error.strerror}") from error


def load(file: Path) -> Array:
    """Grey values from 0 to 1, untrimmed, as the tables' coordinates assume."""
    pixels = read_picture(file).astype(np.float32)
    return np.asarray(pixels / max(float(np.percentile(pixels[::4, ::4], 99.9)), 1), np.float32)


@dataclass(frozen=True)
class PublicFilms:
    """A folder holding `fracatlas` and `unifesp`. No test patient is given for training."""

    folder: Path
    labels: Path = LABELS

    @property
    def tables(self) -> list[Path]:
        """The tables that say what is trained on."""
        public = [self.folder / name / "labels.csv" for name in ("fracatlas", "unifesp")]
        return [*public, self.labels / "knees.csv"]

    def readings(self) -> list[Reading]:
        sizes = {row["file"]: row["mm_per_px"] for row in self._unifesp}
        by_file = defaultdict(list)
        for row in read_table(self.labels / "test_readings.csv"):
            if row["file"] in sizes:
                by_file[row["file"]].append(row)
        readings = []
        for file, rows in by_file.items():
            plain = next(row for row in rows if row["mirrored"] == "0")
            each = np.array([_offsets(row) for row in rows]) if plain["distal_offset_mm"] else None
            readings.append(
                Reading(
                    file=self.folder / "unifesp" / file,
                    group=plain["group"],
                    mm_per_px=float(sizes[file]),
                    facing="left" if plain["facing_as_shown"] == "left" else "right",
                    offsets_mm=None if each is None else each.mean(axis=0),
                    each_mm=each,
                )
            )
        return readings

    def laterals(self) -> list[Lateral]:
        return [
            Lateral(
                self.folder / row["file"],
                Pose.of(
                    _point(row),
                    float(row["px_per_mm"]),
                    direction(np.radians(float(row["distal_deg"]))),
                    mirrored=row["mirrored"] == "1",
                ),
                _offsets(row, "px") / float(row["px_per_mm"]) if row["distal_offset_px"] else None,
            )
            for row in self._marks
            if row["view"] == "lateral"
        ]

    def scenes(self) -> tuple[list[Scene], list[Scene], list[Scene], list[Scene]]:
        """Films of one lateral knee, of two views, of frontal knees alone, and of other things."""
        laterals, frontals = defaultdict(list), defaultdict(list)
        for lateral in self.laterals():
            laterals[lateral.file].append(lateral.pose)
        for row in self._marks:
            if row["view"] == "frontal":
                frontals[self.folder / row["file"]].append(_point(row))
        knees = [_scene(file, poses, frontals[file]) for file, poses in laterals.items()]
        return (
            [scene for scene in knees if len(scene.laterals + scene.frontals_px) == 1],
            [scene for scene in knees if len(scene.laterals + scene.frontals_px) > 1],
            [_scene(file, (), points) for file, points in frontals.items() if file not in laterals],
            [_scene(file, (), ()) for file in self._others()],
        )

    def textures(self) -> list[Array]:
        """Limbs without a knee, whose grain is laid over simulated ones."""
        rows = [row for row in self._training_unifesp() if row["body_part"].startswith(_LIMBS)]
        return [to_bytes(load(self.folder / "unifesp" / row["file"])) for row in rows]

    def not_lateral(self) -> list[Path]:
        """The test patients' other films, and those of a third of elbow and ankle patients."""
        kept = {row["file"] for row in self._training_unifesp()}
        return [
            self.folder / "unifesp" / row["file"]
            for row in self._unifesp
            if row["file"] not in kept and row["knee_view"] != "lateral"
        ]

    def two_views(self) -> list[Path]:
        """Frontal and lateral legs side by side. The even groups served to set the threshold."""
        return [
            self.folder / "fracatlas" / row["file"]
            for row in self._fracatlas
            if row["leg"] == row["multiscan"] == row["frontal"] == row["lateral"] == "1"
            and int(row["group"]) % 2
        ]

    def _others(self) -> Iterator[Path]:
        for row in self._training_unifesp():
            if row["knee_view"] in ("", "skyline"):
                yield self.folder / "unifesp" / row["file"]
        for row in self._fracatlas:
            if row["leg"] == "0":
                yield self.folder / "fracatlas" / row["file"]
        yield from (self.folder / row["file"] for row in self._marks if row["view"] == "none")

    def _training_unifesp(self) -> list[dict[str, str]]:
        tested = {row["group"] for row in self._unifesp if row["knee_view"] == "lateral"}
        look_alikes = {
            row["group"] for row in self._unifesp if row["body_part"] in ("elbow", "ankle")
        }
        tested |= set(sorted(look_alikes, key=int)[::3])
        return [row for row in self._unifesp if row["group"] not in tested]

    @cached_property
    def _unifesp(self) -> list[dict[str, str]]:
        return read_table(self.folder / "unifesp" / "labels.csv")

    @cached_property
    def _fracatlas(self) -> list[dict[str, str]]:
        return read_table(self.folder / "fracatlas" / "labels.csv")

    @cached_property
    def _marks(self) -> list[dict[str, str]]:
        allowed = {f"unifesp/{row['file']}" for row in self._training_unifesp()}
        allowed |= {f"fracatlas/{row['file']}" for row in self._fracatlas}
        return [row for row in read_table(self.labels / "knees.csv") if row["file"] in allowed]


def _point(row: dict[str, str]) -> Array:
    return np.array([float(row["x_px"]), float(row["y_px"])])


def _offsets(row: dict[str, str], unit: str = "mm") -> Array:
    return np.array([float(row[f"{edge}_offset_{unit}"]) for edge in ("posterior", "distal")])


def _scene(file: Path, laterals: Sequence[Pose], frontals_px: Sequence[Array]) -> Scene:
    pixels = load(file)
    scale = min(_SCENE_SIDE_PX / max(pixels.shape), 1.0)
    shrunk = Pose(np.column_stack([np.eye(2) * scale, np.full(2, (scale - 1) / 2)]))
    return Scene(
        to_bytes(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)),
        tuple(shrunk.after(pose) for pose in laterals),
        tuple(shrunk.to_pixels(point) for point in frontals_px),
    )
