"""What a case is broken down by: from the table's columns, or else from its DICOM header."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from pydicom import Dataset

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging import header
from condyle_models.imaging.files import is_picture, read_header
from condyle_models.imaging.photograph import Photograph
from condyle_models.training.table import Case

UNKNOWN = "unknown"
_AGES = {18: "0 to 17", 40: "18 to 39", 65: "40 to 64", 80: "65 to 79", 130: "80 and over"}
_SEXES = {"f": "female", "m": "male", "o": "other"}


@dataclass(frozen=True)
class Facts:
    scanner: str
    sex: str
    age: str
    simulated: bool

    @classmethod
    def of(cls, case: Case) -> Self:
        image, cells, rendered = Dataset(), case.cells, False
        with suppress(UnreadableImageError):
            if is_picture(case.middle_image):
                rendered = Photograph.read(case.middle_image).simulated
            else:
                image = read_header(case.middle_image)
        model = " ".join(header.text(image, k) for k in ("Manufacturer", "ManufacturerModelName"))
        sex = (cells.get("sex") or header.text(image, "PatientSex")).casefold()
        years = header.age_years(image)
        with suppress(ValueError):
            years = float(cells.get("age", "").replace(",", "."))
        bands = (band for limit, band in _AGES.items() if years is not None and 0 <= years < limit)
        return cls(
            scanner=cells.get("scanner") or model.strip() or UNKNOWN,
            sex=_SEXES.get(sex, sex) or UNKNOWN,
            age=next(bands, UNKNOWN),
            simulated=rendered or header.is_simulated(image),
        )
