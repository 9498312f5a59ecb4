"""The films to learn from: the public sets, or a site's table of `file,label,group`."""

import csv
from dataclasses import dataclass
from pathlib import Path

from condyle_models.errors import CondyleError, UnreadableImageError
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.implant.pose import Film, shrink
from condyle_models.implant.statement import MAKERS
from condyle_models.training.table import Case, read_cases

_IMPLANTS, _BACKGROUNDS = "shoulder-implants", "fracatlas"


@dataclass(frozen=True)
class Corpus:
    """`films` are the cases' own. `backgrounds` have no metal; only the public sets give any."""

    cases: list[Case]
    films: list[Film]
    backgrounds: list[Film]

    @property
    def public(self) -> bool:
        return bool(self.backgrounds)


def read_corpus(data: Path) -> Corpus:
    public = all((data / name / "labels.csv").is_file() for name in (_IMPLANTS, _BACKGROUNDS))
    cases = read_cases(data / _IMPLANTS if public else data, MAKERS)
    films = [read_film(case.file, str(case.file)) for case in cases]
    return Corpus(cases, films, _backgrounds(data / _BACKGROUNDS) if public else [])


def read_film(file: Path, called: str, longest_px: int = 1024) -> Film:
    try:
        film = Radiograph.read(file).pixels
    except UnreadableImageError as error:
        raise CondyleError(f"{called}: {error}") from error
    return shrink(film, longest_px)[0] if max(film.shape) > longest_px else film


def _backgrounds(folder: Path) -> list[Film]:
    """Every shoulder and hip, whose bones look most like an implant, and a sixth of the rest."""
    with (folder / "labels.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["hardware"] == "0"]
    return [
        read_film(folder / row["file"], row["file"], longest_px=256)
        for index, row in enumerate(rows)
        if "1" in (row["shoulder"], row["hip"]) or index % 6 == 0
    ]
