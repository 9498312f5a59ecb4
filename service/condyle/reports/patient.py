"""The patient and study attributes that a report shares with its source."""

import re

from pydicom import Dataset

from condyle_models.imaging.header import day, text

UTF_8 = "ISO_IR 192"

_TYPE_2 = ("PatientID", "PatientName", "AccessionNumber", "StudyID", "ReferringPhysicianName")
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")
_ISSUER = ("LocalNamespaceEntityID", "UniversalEntityID", "UniversalEntityIDType")


def patient_and_study(source: Dataset) -> Dataset:
    """A copy in UTF-8. A type 2 attribute that is missing or malformed is empty, never invented."""
    header = Dataset()
    header.SpecificCharacterSet = UTF_8
    header.StudyInstanceUID = text(source, "StudyInstanceUID")
    _copy(source, header, _OPTIONAL)
    for keyword in _TYPE_2:
        setattr(header, keyword, _one_value(source, keyword))
    for keyword in ("PatientBirthDate", "StudyDate"):
        stated = day(source, keyword)
        setattr(header, keyword, stated.isoformat().replace("-", "") if stated else "")
    sex, time = text(source, "PatientSex").upper(), text(source, "StudyTime").replace(":", "")
    header.PatientSex = sex if sex in ("M", "F", "O") else ""
    is_time = re.fullmatch(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?", time)
    header.StudyTime = time if is_time else ""
    if text(source, "IssuerOfAccessionNumberSequence").strip("[]"):
        issuer = Dataset()
        _copy(source.IssuerOfAccessionNumberSequence[0], issuer, _ISSUER)
        header.IssuerOfAccessionNumberSequence = [issuer]
    return header


def _copy(source: Dataset, target: Dataset, keywords: tuple[str, ...]) -> None:
    for keyword in keywords:
        if value := _one_value(source, keyword):
            setattr(target, keyword, value)


def _one_value(source: Dataset, keyword: str) -> str:
    """A backslash would split the value in two, and control characters are not allowed."""
    return re.sub(r"[\\\x00-\x1f]", " ", text(source, keyword))
