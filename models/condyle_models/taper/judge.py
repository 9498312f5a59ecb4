"""Grades the stems on the photographs of one study."""

import io
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from condyle_models.errors import UnreadableImageError
from condyle_models.finding import Finding
from condyle_models.imaging import header
from condyle_models.imaging.files import is_picture, read_header
from condyle_models.imaging.photograph import Photograph, Rgb
from condyle_models.imaging.traits import Traits
from condyle_models.pipeline import Analysis, Options, Side
from condyle_models.runtime.shelf import Shelf
from condyle_models.taper.familiarity import Familiar, Floats, describe
from condyle_models.taper.picture import marked, sheet, tile
from condyle_models.taper.statement import SIDES_OF_A_TAPER
from condyle_models.taper.verdict import UNFAMILIAR, abstention, decide, severity
from condyle_models.taper.views import view

DESCRIBER_FILE, GRADER_FILE, FAMILIAR_FILE = "describer.onnx", "grader.onnx", "familiar.npz"
TOO_MANY = f"there are more than {SIDES_OF_A_TAPER} views, which may be of several stems"


@dataclass(frozen=True)
class _Reading:
    log_odds: float
    heat: Floats
    tile: Rgb


class Judge:
    def __init__(self, shelf: Shelf, options: Options) -> None:
        bundle = shelf["taper"]
        self._model = bundle.card.reference
        self._view_px = int(bundle.card.calibration["view_px"])
        self._temperature = bundle.card.calibration["temperature"]
        self._most_strangeness = bundle.card.calibration["most_strangeness"]
        self._describer, self._grader = bundle.network(DESCRIBER_FILE), bundle.network(GRADER_FILE)
        self._familiar = Familiar(**np.load(io.BytesIO(bundle.read(FAMILIAR_FILE))))

    def analyze(self, files: Sequence[Path], *, named: bool) -> list[Analysis]:
        stems: defaultdict[Side | None, list[Path]] = defaultdict(list)
        for path in files:
            stems[_side(path)].append(path)
        return [
            replace(self._stem(paths, named), side=side, sources=tuple(paths))
            for side, paths in stems.items()
        ]

    def _stem(self, files: Sequence[Path], named: bool) -> Analysis:
        readings, unreadable = [], []
        for path in files:
            try:
                readings += self._read(Photograph.read(path))
            except UnreadableImageError as error:
                unreadable.append(str(error))
            if len(readings) > SIDES_OF_A_TAPER:
                return Analysis(self._signed(abstention(TOO_MANY)))
        if readings:
            return self._graded(readings, left_out=len(files) - len(readings))
        if unreadable:
            return Analysis(Finding.failed(unreadable[0]))
        if named:
            return Analysis(self._signed(abstention(UNFAMILIAR)))
        return Analysis(Finding.not_applicable(UNFAMILIAR))

    def _read(self, photograph: Photograph) -> list[_Reading]:
        """Nothing for a picture that cannot be graded. Discolouration does not show in grey."""
        if photograph.is_grey:
            return []
        strangeness = self._familiar.strangeness(describe(photograph, self._describer))
        if not strangeness <= self._most_strangeness:
            return []
        log_odds, heat = self._grader(view(photograph, self._view_px)[None])
        return [_Reading(float(log_odds[0]), heat[0], tile(photograph))]

    def _graded(self, readings: Sequence[_Reading], left_out: int) -> Analysis:
        finding = decide([one.log_odds for one in readings], left_out, self._temperature)
        plain = [one.tile for one in readings]

        def picture() -> NDArray[np.uint8]:
            evidence = [self._marked(one, number) for number, one in enumerate(readings, 1)]
            return sheet(plain + evidence if len(plain) <= 2 else evidence)

        traits = Traits.of(plain[0].mean(axis=2) / 255)
        return Analysis(self._signed(finding), picture, lambda: sheet(plain), traits=traits)

    def _marked(self, reading: _Reading, number: int) -> NDArray[np.uint8]:
        share = severity(reading.log_odds, self._temperature)
        caption = f"View {number}. Goldberg 3 or 4: {share:.0%}"
        return marked(reading.tile, reading.heat / self._temperature, caption)

    def _signed(self, finding: Finding) -> Finding:
        return finding.model_copy(update={"model": self._model})


def _side(path: Path) -> Side | None:
    with suppress(UnreadableImageError):
        return None if is_picture(path) else header.side(read_header(path))
    return None
