"""Label tables of `file,label,group`, as people save them."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from condyle_models.errors import CondyleError

_COLUMNS = ("file", "label", "group")
_SYNONYMS = {"manufacturer": "label", "maker": "label", "grade": "label", "patient": "group"}


@dataclass(frozen=True)
class Case:
    """One row. `cells` holds all its columns, by lower-case heading."""

    file: Path
    label: str
    group: str
    cells: Mapping[str, str]


def read_cases(table: Path, labels: Sequence[str] | None = None) -> list[Case]:
    """The rows of a table, or of a folder's labels.csv. Files are relative to the table.

    Labels and groups match whatever their letter case; labels come back spelt as in `labels`, or
    as they first appear.
    """
    table = table / "labels.csv" if table.is_dir() else table
    spelling = {label.casefold(): label for label in labels or ()}
    cases: dict[Path, Case] = {}
    for line, cells in _rows(table):
        where = f"{table}, line {line}"
        for column in _COLUMNS:
            if not cells.get(column):
                raise CondyleError(f"{where}: the {column} cell is empty")
        if labels and cells["label"].casefold() not in spelling:
            raise CondyleError(f"{where}: label {cells['label']!r} is not {' or '.join(labels)}")
        label = spelling.setdefault(cells["label"].casefold(), cells["label"])
        file = table.parent / cells["file"].replace("\\", "/")
        if not file.exists():
            raise CondyleError(f"{where}: {file} does not exist")
        case = Case(file, label, cells["group"].casefold(), cells)
        first = cases.setdefault(file, case)
        if (first.label, first.group) != (case.label, case.group):
            raise CondyleError(f"{where}: {cells['file']} is listed before, differently")
    if not cases:
        raise CondyleError(f"{table} has no rows under its header")
    return list(cases.values())


def fingerprint(cases: Iterable[Case]) -> str:
    """Changes with the cases, so that a checkpoint is resumed only on its own data."""
    rows = [(case.file.name, case.file.stat().st_size, case.label, case.group) for case in cases]
    return sha256(repr(rows).encode()).hexdigest()


def _rows(table: Path) -> list[tuple[int, dict[str, str]]]:
    """The filled rows under the header, whose separator is the one that reveals its columns."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CondyleError(f"cannot read {table}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise CondyleError(f"{table} is not UTF-8 text: save it as 'CSV UTF-8'") from error
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for row in reader:
            headings = [cell.strip().casefold() for cell in row]
            headings = [h if _SYNONYMS.get(h, h) in headings else _SYNONYMS[h] for h in headings]
            if set(_COLUMNS) <= set(headings):
                return [
                    (reader.line_num, dict(zip(headings, map(str.strip, cells), strict=False)))
                    for cells in reader
                    if "".join(cells).strip()
                ]
    raise CondyleError(f"{table} has no header row with the columns file, label and group")
