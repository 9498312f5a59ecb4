"""Facts from a DICOM header, read tolerantly: a malformed value counts as absent."""

import math
import re
from contextlib import suppress
from datetime import date
from functools import cache

from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag, Tag

from condyle_models.pipeline import Side

SIMULATED = "SIMULATED"

_YEARS_PER_UNIT = {"D": 1 / 365.25, "W": 7 / 365.25, "M": 1 / 12, "Y": 1.0, "": 1.0}
_tag = cache(Tag)
_dictionary_vr = cache(dictionary_VR)
_PLAIN_TEXT_VRS = {"AS", "CS", "DA", "DS", "DT", "IS", "LO", "SH", "TM", "UI"}
_PRINTABLE_ASCII = re.compile(rb"[ -~]*\0?")


def has(dataset: Dataset, keyword: str) -> bool:
    return _tag(keyword) in dataset.keys()  # noqa: SIM118  Several times faster than the dataset.


def text(dataset: Dataset, keyword: str) -> str:
    """An attribute as one string, with DICOM's backslash between values."""
    if not has(dataset, keyword):
        return ""
    try:
        values = _values(dataset, _tag(keyword))
    except Exception:  # noqa: BLE001  pydicom parses on access, and raises whatever it meets.
        return ""
    return "\\".join([value.replace("\0", "").strip() for value in values])


def _values(dataset: Dataset, tag: BaseTag) -> list[str]:
    """Most values need no character set, and pydicom's conversion takes ten times as long."""
    raw = dataset.get_item(tag)
    if isinstance(raw, RawDataElement) and raw.value:
        vr = raw.VR or _dictionary_vr(tag)
        if vr in _PLAIN_TEXT_VRS and _PRINTABLE_ASCII.fullmatch(raw.value):
            return raw.value.decode().split("\\")
        if vr == "US" and len(raw.value) == 2:
            return [str(int.from_bytes(raw.value, "little" if raw.is_little_endian else "big"))]
    value = dataset[tag].value
    parts = value if isinstance(value, MultiValue) else [value]
    return [str(part) for part in parts if part is not None]


def numbers(dataset: Dataset, keyword: str) -> tuple[float, ...]:
    stated = text(dataset, keyword)
    try:
        values = tuple(map(float, stated.split("\\"))) if stated else ()
    except ValueError:
        return ()
    return values if all(map(math.isfinite, values)) else ()


def count(dataset: Dataset, keyword: str) -> int:
    """Zero where there is none."""
    return int(max(numbers(dataset, keyword), default=0))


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


def is_simulated(dataset: Dataset) -> bool:
    """Whether it shows a phantom, or was drawn."""
    phantom = text(dataset, "QualityControlSubject") == "YES"
    return phantom or SIMULATED in text(dataset, "ImageComments")


def age_years(dataset: Dataset) -> float | None:
    """The age at the study. Zero is what anonymisers write for unknown."""
    stated = re.fullmatch(r"(\d+)\s*([DWMY]?)", text(dataset, "PatientAge").upper())
    if stated and int(stated[1]):
        return int(stated[1]) * _YEARS_PER_UNIT[stated[2]]
    born, seen = day(dataset, "PatientBirthDate"), day(dataset, "StudyDate")
    return (seen - born).days / 365.25 if born and seen and seen > born else None
