"""Applies the rules: the best series of each knee, and why each other one was passed over."""

import re
from dataclasses import dataclass

import numpy as np

from condyle_models.acl.frames import Frame, Series
from condyle_models.acl.rules import Sequence, SeriesRules
from condyle_models.acl.stack import WATER_ONLY, Stack, assemble

MAX_SLICES = 640
MAX_SIDE_PX = 2048
_FIELD_MM = (70, 520)
_WHOLE_KNEE_MM = 60
_SAME_KNEE_MM = 60
_SIDE_WORDS = {
    "left": re.compile(r"\b(l|lt|left|li|links|gauche)\b"),
    "right": re.compile(r"\b(r|rt|right|re|rechts|droite?)\b"),
}


@dataclass(frozen=True)
class Candidate:
    """A series that could be graded."""

    series: Series
    stack: Stack
    sequence: Sequence


@dataclass(frozen=True)
class Selection:
    """`knees` holds each knee's candidates, best first."""

    knees: list[list[Candidate]]
    passed_over: list[tuple[Series, str]]


def select(study: list[Series], rules: SeriesRules) -> Selection:
    """Choose from headers alone. Whether a candidate shows a knee is for its pixels to say."""
    candidates, passed_over = [], []
    for series in study:
        stack = assemble(series)
        if stack is None:
            passed_over.append((series, "it has no anatomical MR slices with a known position"))
            continue
        sequence = _identify(stack.middle, rules)
        if objection := _objection(stack, sequence, rules):
            passed_over.append((series, objection))
        else:
            candidates.append(Candidate(series, stack, sequence))

    knees: list[list[Candidate]] = []
    for candidate in sorted(candidates, key=lambda c: tuple(_demerits(c).values())):
        alike = (k for k in knees if all(_same_knee(c.stack, candidate.stack) for c in k))
        if knee := next(alike, None):
            knee.append(candidate)
        else:
            knees.append([candidate])
    return Selection(knees, passed_over)


def why_not(candidate: Candidate, chosen: Candidate) -> str:
    """Why another series of the same knee was graded instead."""
    ours, theirs = _demerits(candidate), _demerits(chosen)
    cause = next((why for why in ours if ours[why] != theirs[why]), "it is no better")
    number = chosen.stack.middle.value("SeriesNumber")
    name = "another series" if number is None else f"series {number:.0f}"
    return f"{name} ({chosen.sequence.name}) was chosen over this one: {cause}"


def telling_words(description: str, rules: SeriesRules) -> str:
    """The words of a description that the rules act on. Any other might name a patient."""
    patterns = (rules.fat_suppression_words, *(one.words for one in rules.sequences if one.words))
    found = (match[0] for pattern in patterns for match in pattern.finditer(_wording(description)))
    return " ".join(dict.fromkeys(found))


def _demerits(candidate: Candidate) -> dict[str, float]:
    """What counts against a candidate, weightiest first."""
    stack = candidate.stack
    return {
        "a slice of it is missing": stack.hole_mm is not None,
        "it covers only part of the knee": bool(np.ptp(stack.positions_mm) < _WHOLE_KNEE_MM),
        "its sequence ranks lower": candidate.sequence.rank or 0,
        "it is a reformat": bool(stack.middle.types & {"MPR", "REFORMATTED"}),
        "its slices are thicker": round(2 * stack.step_mm),
        # A series is repeated when the first try was spoilt.
        "it was repeated later": -(stack.middle.value("SeriesNumber") or 0),
    }


def _objection(stack: Stack, sequence: Sequence, rules: SeriesRules) -> str | None:
    frame, count = stack.middle, len(stack.frames)
    field_mm = np.multiply(frame.shape, frame.spacing_mm)
    objections = {
        f"it is {stack.plane}, not sagittal": stack.plane != "sagittal",
        f"it is {stack.obliquity_deg:.0f}° from sagittal": stack.obliquity_deg
        > rules.max_obliquity_deg,
        f"it is {sequence.name}, not a fluid-sensitive sequence": sequence.rank is None,
        f"it has {count} of the {rules.min_slices} slices needed": count < rules.min_slices,
        f"it has more than {MAX_SLICES} slices": count > MAX_SLICES,
        f"its slices are {stack.step_mm:.1f} mm apart": stack.step_mm > rules.max_step_mm,
        f"its pixels are over {rules.max_pixel_mm:g} mm": max(frame.spacing_mm)
        > rules.max_pixel_mm,
        f"its slices are over {MAX_SIDE_PX} pixels wide": field_mm.max() / min(frame.spacing_mm)
        > MAX_SIDE_PX + 0.5,
        "its field of view is not that of a knee": field_mm.min() < _FIELD_MM[0]
        or field_mm.max() > _FIELD_MM[1],
    }
    return next((objection for objection, holds in objections.items() if holds), None)


def _identify(frame: Frame, rules: SeriesRules) -> Sequence:
    # Some scanners put the whole examination's name in Protocol Name, so it only stands in.
    wording = _wording(frame.text("SeriesDescription") or frame.text("ProtocolName"))
    fat_suppressed = bool(
        rules.fat_suppression_words.search(wording)
        or {"FS", "SFS", "WE"} & set(frame.text("ScanOptions").split("\\"))
        or frame.text("SpectrallySelectedSuppression").startswith("FAT")
        or frame.types & WATER_ONLY
    )
    inversion_ms = frame.value("InversionTime") or frame.value("InversionTimes")
    for sequence in rules.sequences:
        if (
            (sequence.words is None or sequence.words.search(wording))
            and sequence.fat_suppressed in (None, fat_suppressed)
            and _within(frame.value("RepetitionTime"), sequence.repetition_ms)
            and _within(frame.echo_ms, sequence.echo_ms)
            and _within(inversion_ms, sequence.inversion_ms)
        ):
            return sequence
    return Sequence(name="of no listed kind")


def _within(value: float | None, limits: tuple[float, float] | None) -> bool:
    return limits is None or (value is not None and limits[0] <= value <= limits[1])


def _wording(description: str) -> str:
    return re.sub(r"[\W_]+", " ", description.lower())


def _same_knee(one: Stack, other: Stack) -> bool:
    """In doubt they are two knees: a second result does less harm than a knee left out."""
    sides = {_side_hint(one), _side_hint(other)}
    if sides >= {"left", "right"}:
        return False
    if one.middle.text("FrameOfReferenceUID") != other.middle.text("FrameOfReferenceUID"):
        return None not in sides
    return bool(np.linalg.norm(one.middle.centre_mm - other.middle.centre_mm) < _SAME_KNEE_MM)


def _side_hint(stack: Stack) -> str | None:
    """Wording can tell two knees apart, but a result's side comes from laterality alone."""
    wording = _wording(stack.middle.text("SeriesDescription"))
    named = [side for side, words in _SIDE_WORDS.items() if words.search(wording)]
    return stack.side or (named[0] if len(named) == 1 else None)
