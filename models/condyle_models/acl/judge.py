"""An MR study in, one analysis a series out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from condyle_models.acl.finder import FINDER, FINDER_FILE, Finder, Location, Sighting
from condyle_models.acl.frames import Series, read_series
from condyle_models.acl.grader import Grade, Grader, obstacle
from condyle_models.acl.history import OPERATED, mentions_reconstruction
from condyle_models.acl.intensity import relative_brightness
from condyle_models.acl.pictures import Picture, key_picture, scroller, slice_picture
from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.selection import Candidate, select, why_not
from condyle_models.acl.stack import Stack, assemble
from condyle_models.acl.volume import Volume
from condyle_models.errors import UnreadableImageError
from condyle_models.finding import Finding, Status
from condyle_models.imaging.files import is_picture, read_picture
from condyle_models.imaging.traits import Traits
from condyle_models.pipeline import Analysis
from condyle_models.runtime.shelf import Mode, Shelf

NOT_A_KNEE = "the images show no knee"
_NEIGHBOUR_MM = 3.0


class Judge:
    def __init__(self, shelf: Shelf, options: SeriesRules) -> None:
        self._rules = options
        self._finder = Finder(shelf[FINDER].network(FINDER_FILE))
        self._finder_is_live = shelf.mode(FINDER) is Mode.LIVE
        self._grader = Grader(shelf["acl"])
        self._model = shelf["acl"].card.reference

    def analyze(self, files: Sequence[Path]) -> list[Analysis]:
        """Each knee's chosen series comes first, then the other series, then stray files."""
        study, strays = read_series(files)
        selection = select(study, self._rules)
        operated = mentions_reconstruction(header for series in study for header in series.headers)
        chosen, passed_over = [], list(selection.passed_over)
        for best, *others in selection.knees:
            try:
                analysis = self._analyze(best, operated=operated)
            except UnreadableImageError as error:
                failed = Finding(pipeline="acl", status=Status.FAILED, reason=str(error))
                analysis = Analysis(failed)
            chosen.append(replace(analysis, side=best.stack.side, sources=best.stack.files))
            is_knee = analysis.finding.status is not Status.NOT_APPLICABLE
            passed_over += [(c.series, why_not(c, best) if is_knee else NOT_A_KNEE) for c in others]
        return [
            *chosen,
            *(_passed_over(series, reason) for series, reason in passed_over),
            *(replace(self._stray(path, why), sources=(path,)) for path, why in strays.items()),
        ]

    def slices(self, sources: Sequence[Path]) -> Iterator[Picture]:
        stacks = [assemble(series) for series in read_series(sources)[0]]
        if len(stacks) != 1 or stacks[0] is None:
            raise UnreadableImageError("the files are no longer one series")
        return scroller(Volume.from_stack(stacks[0]))

    def _stray(self, path: Path, why: str) -> Analysis:
        """A PNG or JPEG is taken for one sagittal slice: enough to point at, but not to grade."""
        if not is_picture(path):
            return Analysis(Finding.failed(why))
        try:
            pixels = read_picture(path).astype(np.float32)
            spot = self._finder.point(pixels)
        except UnreadableImageError as error:
            return Analysis(Finding.failed(str(error)))
        finding = Finding(
            pipeline="acl",
            status=Status.ABSTAINED,
            reason="one slice cannot be graded",
            measurements={
                "ligament_row_px": round(spot.row),
                "ligament_column_px": round(spot.column),
            },
            model=self._model,
        )
        shown = spot if self._finder_is_live else None
        picture = partial(slice_picture, pixels, "Single slice", shown)
        return Analysis(finding, picture, picture)

    def _analyze(self, candidate: Candidate, *, operated: bool) -> Analysis:
        stack = candidate.stack
        volume = Volume.from_stack(stack)
        sighting = self._finder.search(volume)
        if not sighting.is_knee:
            return Analysis(Finding.not_applicable(NOT_A_KNEE))

        ligament, grade = sighting.ligament, None
        reason = _reason_to_abstain(stack, volume, sighting, operated=operated)
        if ligament and not reason:
            grade = self._grader.grade(volume, ligament)
            if not grade.familiar:
                reason, grade = "the images are unlike those that the model was trained on", None

        shown = ligament if self._finder_is_live else None
        key_slice = shown.index if shown else len(volume) // 2
        picture = ungraded = partial(_ungraded_picture, stack, volume, shown)
        attributes = _describe(candidate)
        if ligament and grade:
            key_slices = _key_slices(grade, ligament)
            picture = partial(key_picture, volume, ligament.spot, _captions(stack, key_slices))
            attributes["key_images"] = ", ".join(str(stack.frames[i].number) for i in key_slices)
        finding = Finding(
            pipeline="acl",
            status=Status.OK if grade else Status.ABSTAINED,
            label=grade.label if grade else None,
            confidence=grade.scores[grade.label] if grade else None,
            scores=grade.scores if grade else {},
            attributes=attributes,
            reason=reason,
            model=self._model,
        )
        traits = Traits.of(relative_brightness(volume.section(len(volume) // 2)))
        return Analysis(finding, picture, ungraded, key_slice=key_slice, traits=traits)


def _passed_over(series: Series, reason: str) -> Analysis:
    return Analysis(Finding.not_applicable(reason), sources=tuple(series.files))


def _reason_to_abstain(
    stack: Stack, volume: Volume, sighting: Sighting, *, operated: bool
) -> str | None:
    if operated:
        return OPERATED
    if stack.hole_mm:
        return (
            f"a slice is missing: a gap of {stack.hole_mm:.1f} mm in steps of {stack.step_mm:.1f}"
        )
    return obstacle(volume, sighting)


def _describe(candidate: Candidate) -> dict[str, str]:
    stack = candidate.stack
    attributes = {"sequence": candidate.sequence.name, "slices": str(len(stack.frames))}
    if (number := stack.middle.value("SeriesNumber")) is not None:
        attributes["series_number"] = f"{number:.0f}"
    if stack.left_out:
        attributes["left_out"] = "; ".join(
            f"{why}: {n}" for why, n in sorted(stack.left_out.items())
        )
    return attributes


def _key_slices(grade: Grade, ligament: Location) -> list[int]:
    """The three that weighed most; of equals, those nearest the ligament."""
    return sorted(grade.weights, key=lambda i: (-grade.weights[i], abs(i - ligament.index)))[:3]


def _ungraded_picture(stack: Stack, volume: Volume, ligament: Location | None) -> Picture:
    if ligament is None:
        middle = len(volume) // 2
        return slice_picture(volume.section(middle), _captions(stack, [middle])[middle])
    at_mm = volume.positions_mm[ligament.index]
    around = [volume.nearest(at_mm + side * _NEIGHBOUR_MM) for side in (0, -1, 1)]
    return key_picture(volume, ligament.spot, _captions(stack, around))


def _captions(stack: Stack, indices: list[int]) -> dict[int, str]:
    return {index: f"Image {stack.frames[index].number}" for index in indices}
