"""Label tables of `file,label,group`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from condyle_models.imaging.discovery import find_images
from condyle_models.pipeline import Pipeline
from condyle_models.training.sheet import read_rows


@dataclass(frozen=True)
class Case:
    """One row. `cells` holds all its columns, by lower-case heading.

    Attributes:
        more: Further files or folders that are judged together with `file`.
    """

    file: Path
    label: str
    group: str
    cells: Mapping[str, str]
    more: tuple[Path, ...] = ()

    @cached_property
    def images(self) -> list[Path]:
        return find_images([self.file, *self.more])

    @property
    def middle_image(self) -> Path:
        return self.images[len(self.images) // 2]

    @property
    def stem(self) -> Path | str:
        """What the photographs of one object share: a folder, or else their group."""
        return self.file if self.file.is_dir() else self.group

    def says(self, column: str) -> bool:
        return self.cells.get(column, "").casefold() in ("1", "yes", "true")


def read_cases(table: Path, labels: Sequence[str] | None = None) -> list[Case]:
    """The rows of a table, or of a folder's labels.csv. Files are relative to the table.

    Labels and groups match whatever their letter case; labels come back spelt as in `labels`, or
    as they first appear.
    """
    table = table / "labels.csv" if table.is_dir() else table
    spelling: dict[str, str] = {}
    cases: dict[Path, Case] = {}
    for row in read_rows(table, ("file", "label", "group")):
        cells = row.cells
        label = row.choice("label", labels) if labels else cells["label"]
        label = spelling.setdefault(label.casefold(), label)
        file = table.parent / cells["file"].replace("\\", "/")
        if not os.path.exists(file):  # noqa: PTH110  Path.exists raises on a name that is too long.
            raise row.error("file", f"{file} does not exist")
        case = Case(file, label, cells["group"].casefold(), cells)
        first = cases.setdefault(file, case)
        if (first.label, first.group) != (case.label, case.group):
            raise row.error("file", f"{cells['file']} is listed before, differently")
    return list(cases.values())


def read_cases_of(pipeline: Pipeline, table: Path) -> list[Case]:
    """One case for each result that the service would give.

    The photographs that a group lists one by one are one object, with the worst of their labels.
    """
    cases = read_cases(table, pipeline.labels)
    if pipeline.takes != "photograph":
        return cases
    objects: dict[object, list[Case]] = {}
    for case in cases:
        objects.setdefault(case.stem, []).append(case)
    for views in objects.values():
        views.sort(key=lambda view: -pipeline.labels.index(view.label))
    return [replace(worst, more=tuple(v.file for v in rest)) for worst, *rest in objects.values()]


def fingerprint(cases: Iterable[Case]) -> str:
    """Changes with the cases, so that a checkpoint is resumed only on its own data."""
    rows = [(case.file.name, case.file.stat().st_size, case.label, case.group) for case in cases]
    return sha256(repr(rows).encode()).hexdigest()
