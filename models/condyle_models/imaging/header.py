"""Facts from a DICOM header, read tolerantly: a malformed value counts as absent."""

import math
import re
from contextlib import suppress
from datetime import date
from functools import cache

from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from condyle_models.pipeline import Side

_YEARS_PER_UNIT = {"D": 1 / 365.25, "W": 7 / 365.25, "M": 1 / 12, "Y": 1.0, "": 1.0}
_tag = cache(Tag)


def text(dataset: Dataset, keyword: str) -> str:
    """An attribute as one string, with DICOM's backslash between values."""
    tag = _tag(keyword)
    if tag not in dataset.keys():  # noqa: SIM118  Several times faster than asking the dataset.
        return ""
    try:
        value = dataset[tag].value
        values = value if isinstance(value, MultiValue) else [value]
        joined = "\\".join(str(part) for part in values if part is not None)
    except Exception:  # noqa: BLE001  pydicom parses on access, and raises whatever it meets.
        return ""
    return joined.replace("\0", "").strip()


def numbers(dataset: Dataset, keyword: str) -> tuple[float, ...]:
    with suppress(ValueError):
        values = tuple(float(part) for part in text(dataset, keyword).split("\\"))
        if all(map(math.isfinite, values)):
            return values
    return ()


def day(dataset: Dataset, keyword: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text(dataset, keyword).replace(".", ""))
    return None


def side(dataset: Dataset) -> Side | None:
    """The side, where every laterality attribute agrees. View Position is not a side."""
    stated = {text(dataset, keyword).upper() for keyword in ("ImageLaterality", "Laterality")}
    stated.discard("")
    return "left" if stated == {"L"} else "right" if stated == {"R"} else None


def white_is_low(dataset: Dataset) -> bool:
    # A MONOCHROME1 DX must also say INVERSE (PS3.3 C.8.11.3): that is one inversion, not two.
    return (
        text(dataset, "PhotometricInterpretation") == "MONOCHROME1"
        or text(dataset, "PresentationLUTShape") == "INVERSE"
    )


def age_years(dataset: Dataset) -> float | None:
    """The age at the study. Zero is what anonymisers write for unknown."""
    stated = re.fullmatch(r"(\d+)\s*([DWMY]?)", text(dataset, "PatientAge").upper())
    if stated and int(stated[1]):
        return int(stated[1]) * _YEARS_PER_UNIT[stated[2]]
    born, seen = day(dataset, "PatientBirthDate"), day(dataset, "StudyDate")
    return (seen - born).days / 365.25 if born and seen and seen > born else None
