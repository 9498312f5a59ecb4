"""CSV that a spreadsheet opens as text."""

import csv
import io
from collections.abc import Iterable, Sequence

from fastapi import Response


class Spreadsheet(Response):
    media_type = "text/csv"

    @classmethod
    def of(cls, name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        writer.writerows(map(_inert, row) for row in rows)
        headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
        # Excel takes a file without a byte order mark for a local code page.
        return cls(text.getvalue().encode("utf-8-sig"), headers=headers)


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
