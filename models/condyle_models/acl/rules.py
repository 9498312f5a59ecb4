"""Which series to grade, as data. A site may replace any of it under `[pipelines.acl]`."""

import re

from pydantic import PositiveFloat, PositiveInt

from condyle_models.pipeline import Options

_ANY = 1e6  # Finite, since JSON has no infinity.


class Sequence(Options):
    """A kind of pulse sequence. A series is of this kind if it meets every condition given.

    Attributes:
        rank: The lowest is graded. Without one, the kind is never graded.
        words: Sought in the series description, put in lower case with spaces for punctuation.
        repetition_ms: The lowest and highest value, as for the other times.
    """

    name: str
    rank: PositiveInt | None = None
    words: re.Pattern[str] | None = None
    fat_suppressed: bool | None = None
    repetition_ms: tuple[float, float] | None = None
    echo_ms: tuple[float, float] | None = None
    inversion_ms: tuple[float, float] | None = None


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(patterns)})\b")


_LONG = (1200, _ANY)
_T2_OR_PD = _words("e?pdw?", "dp", "e?t2w?", "iw", "proton", "stir", "tirm")

# The first match names a series. Timing comes before wording, which sites copy between protocols.
_SEQUENCES = (
    Sequence(name="a localiser", words=_words("loc", r"locali[sz]\w*", r"\w*scout", "survey")),
    Sequence(name="a map or diffusion series", words=_words(r"\w*map\w*", "dwi", "dti", "diff")),
    Sequence(name="STIR", rank=3, inversion_ms=(80, 260), repetition_ms=_LONG),
    Sequence(name="inversion recovery that darkens fluid", inversion_ms=(500, _ANY)),
    Sequence(
        name="fat-suppressed PD", rank=1, fat_suppressed=True, repetition_ms=_LONG, echo_ms=(0, 60)
    ),
    Sequence(name="fat-suppressed T2", rank=2, fat_suppressed=True, repetition_ms=_LONG),
    Sequence(name="T2", rank=4, repetition_ms=_LONG, echo_ms=(60, _ANY)),
    Sequence(name="PD", rank=5, repetition_ms=_LONG),
    Sequence(name="T1-weighted", words=_words("e?t1w?", "vibe", "f?spgr", "lava", "thrive")),
    Sequence(name="gradient echo", rank=6, repetition_ms=(0.1, 100)),
    Sequence(name="gradient echo", rank=6, words=_words("dess", "medic", "merge", "m?ffe", "gre")),
    Sequence(name="fat-suppressed PD or T2", rank=3, fat_suppressed=True, words=_T2_OR_PD),
    Sequence(name="PD or T2", rank=5, words=_T2_OR_PD),
    Sequence(name="T1-weighted", repetition_ms=(100, 900), echo_ms=(0, 30)),
    Sequence(name="unknown weighting", rank=7),
)


class SeriesRules(Options):
    """What a series must be to be graded."""

    sequences: tuple[Sequence, ...] = _SEQUENCES
    fat_suppression_words: re.Pattern[str] = _words(
        r"(pd|t2|pdw|t2w)?fs", "fat ?sat", "spair", "spir", "stir", "we", "water", "proset"
    )
    max_obliquity_deg: PositiveFloat = 30
    max_step_mm: PositiveFloat = 5.5
    max_pixel_mm: PositiveFloat = 1.2
    min_slices: PositiveInt = 8
