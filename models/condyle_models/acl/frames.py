"""Headers to frames, so that classic and enhanced MR look alike. No pixels are read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.files import open_dicom
from condyle_models.imaging.header import has, numbers, text
from condyle_models.imaging.kinds import kind_of
from condyle_models.imaging.pixels import MAX_FRAMES

Vector = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Frame:
    """One image plane. Vectors are in the patient's axes: left, posterior, superior.

    Attributes:
        index: The frame's place in its file.
        number: What a viewer calls it: the Instance Number, or the frame number.
        layers: Where its attributes stand: its own functional groups, the shared ones, the header.
    """

    path: Path
    index: int
    number: int
    layers: tuple[Dataset, ...]
    corner_mm: Vector
    down: Vector
    across: Vector
    shape: tuple[int, int]
    spacing_mm: tuple[float, float]

    @property
    def header(self) -> Dataset:
        return self.layers[-1]

    @cached_property
    def centre_mm(self) -> Vector:
        height_mm, width_mm = np.multiply(self.spacing_mm, np.subtract(self.shape, 1))
        return np.asarray(self.corner_mm + (height_mm * self.down + width_mm * self.across) / 2)

    @cached_property
    def types(self) -> frozenset[str]:
        """The terms of its Frame Type or Image Type, and its complex component."""
        stated = self.text("FrameType") or self.text("ImageType")
        return frozenset([*stated.upper().split("\\"), self.text("ComplexImageComponent")]) - {""}

    @property
    def echo_ms(self) -> float | None:
        return self.value("EffectiveEchoTime") or self.value("EchoTime")

    def text(self, keyword: str) -> str:
        return text(_holder(self.layers, keyword), keyword)

    def value(self, keyword: str) -> float | None:
        return next(iter(numbers(_holder(self.layers, keyword), keyword)), None)


@dataclass
class Series:
    """The files that share a Series Instance UID, and why any of them gave no frame."""

    files: list[Path] = field(default_factory=list)
    headers: list[Dataset] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)


def read_series(files: Iterable[Path]) -> tuple[list[Series], dict[Path, str]]:
    """The series among some files, and why each of the remaining files cannot be read."""
    found: defaultdict[str, Series] = defaultdict(Series)
    unreadable = {}
    for path in sorted(set(files)):
        try:
            header = open_dicom(path)
            frames = list(_frames(path, header)) if kind_of(header) == "mr" else []
        except UnreadableImageError as error:
            unreadable[path] = str(error)
            continue
        series = found[text(header, "SeriesInstanceUID")]
        series.files.append(path)
        series.headers.append(header)
        series.frames += [frame for frame in frames if frame]
        series.left_out.update("without geometry" for frame in frames if frame is None)
        if not frames:
            series.left_out["not an MR image"] += 1
    return [found[uid] for uid in sorted(found)], unreadable


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    """The items of a sequence, or none if it is absent or malformed."""
    if not has(dataset, keyword):
        return []
    try:
        return [item for item in dataset.get(keyword) or () if isinstance(item, Dataset)]
    except Exception:  # noqa: BLE001  pydicom parses on access, and raises whatever it meets.
        return []


def _frames(path: Path, header: Dataset) -> Iterator[Frame | None]:
    shared = _macros(items(header, "SharedFunctionalGroupsSequence"))
    per_frame = items(header, "PerFrameFunctionalGroupsSequence")
    if len(per_frame) > MAX_FRAMES:
        raise UnreadableImageError(f"the image has more than {MAX_FRAMES:,} frames")
    for index, groups in enumerate(per_frame):
        yield _frame(path, index, index + 1, (*_macros([groups]), *shared, header))
    if not per_frame:
        number = next(iter(numbers(header, "InstanceNumber")), 0)
        yield _frame(path, 0, int(number), (*shared, header))


def _macros(groups: list[Dataset]) -> list[Dataset]:
    """Each functional group is a sequence of one item (PS3.3 C.7.6.16.1)."""
    return [
        item for group in groups for keyword in group.dir() for item in items(group, keyword)[:1]
    ]


def _holder(layers: tuple[Dataset, ...], keyword: str) -> Dataset:
    return next((layer for layer in layers[:-1] if has(layer, keyword)), layers[-1])


def _frame(path: Path, index: int, number: int, layers: tuple[Dataset, ...]) -> Frame | None:
    corner, cosines, spacing, rows, columns = (
        numbers(_holder(layers, keyword), keyword)
        for keyword in (
            "ImagePositionPatient",
            "ImageOrientationPatient",
            "PixelSpacing",
            "Rows",
            "Columns",
        )
    )
    if [len(values) for values in (corner, cosines, spacing, rows, columns)] != [3, 6, 2, 1, 1]:
        return None
    if min(*spacing, *rows, *columns) <= 0 or (axes := _axes(cosines)) is None:
        return None
    across, down = axes
    shape, spacing_mm = (int(rows[0]), int(columns[0])), (spacing[0], spacing[1])
    return Frame(path, index, number, layers, np.array(corner), down, across, shape, spacing_mm)


@lru_cache(maxsize=16)  # The slices of a series share theirs.
def _axes(cosines: tuple[float, ...]) -> Vector | None:
    axes = np.reshape(cosines, (2, 3))
    if np.abs(axes @ axes.T - np.eye(2)).max() > 0.05:
        return None
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))
