"""The rows of an Excel or CSV file, as people save them."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from condyle_models.errors import CondyleError

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# What Excel writes as "CSV UTF-8", as "Unicode Text", and as "CSV" in Western Europe and America.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SYNONYMS = {
    **dict.fromkeys(("manufacturer", "maker", "grade"), "label"),
    **dict.fromkeys(("patient", "patient id", "stem"), "group"),
    **dict.fromkeys(("accession number", "accessionnumber", "accession no"), "accession"),
    **dict.fromkeys(("file name", "filename"), "file"),
    "laterality": "side",
}

_Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Row:
    """`cells` are by lower-case heading. `number` counts from 1, as a spreadsheet does."""

    sheet: str
    number: int
    headings: Sequence[str]
    cells: Mapping[str, str]

    def error(self, column: str, problem: str) -> CondyleError:
        index = self.headings.index(column)
        letters = ascii_uppercase[index // 26 - 1] * (index >= 26) + ascii_uppercase[index % 26]
        return CondyleError(f"{self.sheet}, cell {letters}{self.number}: {problem}")

    def choice(self, column: str, allowed: Sequence[str]) -> str:
        """The cell as `allowed` spells it."""
        for one in allowed:
            if one.casefold() == self.cells[column].casefold():
                return one
        raise self.error(column, f"{column} {self.cells[column]!r} is not {' or '.join(allowed)}")


def read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """The filled rows under the first row that names all `columns`. None of those is empty."""
    found = [rows for name, grid in _grids(path) if (rows := _under_header(name, grid, columns))]
    if len(sheets := dict.fromkeys(rows[0].sheet for rows in found)) > 1:
        raise CondyleError(f"both {' and '.join(sheets)} hold labels: keep one sheet")
    if not found:
        raise CondyleError(f"{path} has no rows under a header with {', '.join(columns)}")
    for row in found[0]:
        for column in columns:
            if not row.cells.get(column):
                raise row.error(column, f"the {column} is empty")
    return found[0]


def _grids(path: Path) -> Iterator[tuple[str, _Grid]]:
    """Each sheet of a workbook, or the text split by each separator."""
    try:
        content = path.read_bytes()
        if content.startswith(_WORKBOOK_SIGNATURES):
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                cells = sheet.to_python(skip_empty_area=False)
                yield f"{path}, sheet {name}", [[_text(cell) for cell in row] for row in cells]
            return
        text = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
        if text is None:
            raise CondyleError(f"{path} is neither Excel nor text: save it as 'CSV UTF-8'")
        for separator in ",;\t|":
            lines = io.StringIO(str(text), newline="")
            yield str(path), list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except OSError as error:
        raise CondyleError(f"cannot read {path}: {error.strerror}") from error
    except (CalamineError, csv.Error) as error:
        raise CondyleError(f"cannot read {path}: {error}") from error


def _text(cell: object) -> str:
    """A workbook holds 12345 as 12345.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _under_header(sheet: str, grid: _Grid, columns: Sequence[str]) -> list[Row]:
    for number, header in enumerate(grid, 1):
        named = [" ".join(cell.casefold().replace("_", " ").split()) for cell in header]
        headings = [h if _SYNONYMS.get(h, h) in named else _SYNONYMS[h] for h in named]
        if not set(columns) <= set(headings):
            continue
        for column in columns:
            if headings.count(column) > 1:
                problem = f"more than one column could be the {column}: rename the others"
                raise Row(sheet, number, headings, {}).error(column, problem)
        return [
            Row(sheet, below, headings, dict(zip(headings, map(str.strip, cells), strict=False)))
            for below, cells in enumerate(grid[number:], number + 1)
            if "".join(cells).strip() and cells != header
        ]
    return []
