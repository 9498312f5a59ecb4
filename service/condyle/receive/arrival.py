"""What the header of a received object says, as the rows that it would become."""

import re
import zlib
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from pydicom import Dataset, uid
from pynetdicom.dsutils import split_dataset
from sqlalchemy import Row

from condyle.receive.status import ObjectRefusedError, StoreStatus
from condyle.reports.identity import is_own_report
from condyle.settings import Settings
from condyle.store.tables import Instance, Origin, Queue, Study
from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.files import read_outline
from condyle_models.imaging.header import count, day, text
from condyle_models.imaging.kinds import kind_of
from condyle_models.imaging.pixels import MAX_FRAMES, TRANSFER_SYNTAXES, check_size

_LONGEST_TEXT = 256


@dataclass(frozen=True)
class Arrival:
    """Two rows that are in no session yet."""

    study: Study
    instance: Instance


def read_arrival(path: Path, settings: Settings, now: datetime) -> Arrival | None:
    """None for an object that Condyle has no use for."""
    try:
        _check_inflated_size(path, settings.limits.object_mb)
        header = read_outline(path)
    except UnreadableImageError as error:
        raise ObjectRefusedError(StoreStatus.CANNOT_UNDERSTAND, "not readable as DICOM") from error
    kind = kind_of(header)
    if kind is None or is_own_report(header):
        return None
    if text(header.file_meta, "TransferSyntaxUID") not in TRANSFER_SYNTAXES:
        raise ObjectRefusedError(StoreStatus.SYNTAX_NOT_SUPPORTED, "an unsupported transfer syntax")
    try:
        check_size(*(count(header, keyword) for keyword in ("Rows", "Columns", "NumberOfFrames")))
    except UnreadableImageError as error:
        raise ObjectRefusedError(StoreStatus.PAST_LIMIT, str(error)) from error

    taken_on = day(header, "StudyDate") or day(header, "ContentDate")
    study = Study(
        uid=_uid(header, "StudyInstanceUID"),
        patient_id=_text(header, "PatientID"),
        patient_issuer=_text(header, "IssuerOfPatientID"),
        patient_name=_text(header, "PatientName"),
        birth_date=day(header, "PatientBirthDate"),
        accession=_text(header, "AccessionNumber"),
        description=_text(header, "StudyDescription"),
        taken_on=taken_on,
        received_at=now,
    )
    sop_class = text(header, "SOPClassUID")
    instance = Instance(
        series_uid=_uid(header, "SeriesInstanceUID"),
        sop_uid=_uid(header, "SOPInstanceUID"),
        sop_class_uid=sop_class,
        kind=kind,
        queue=Queue.RADIOGRAPH if kind == "radiograph" else Queue.MR,
        scanner=_text(header, "Manufacturer", "ManufacturerModelName", "StationName"),
        origin=_origin(taken_on, now, settings),
        received_at=now,
        for_processing=sop_class == uid.DigitalXRayImageStorageForProcessing,
        exposure=_text(header, "IrradiationEventUID")
        or _text(header, "AcquisitionDateTime")
        or _text(header, "AcquisitionDate", "AcquisitionTime"),
        derived_from_uid=_derived_from(header),
        expected_slices=_expected_slices(header) if kind == "mr" else None,
    )
    return Arrival(study, instance)


def same_patient(one: Row[Study], other: Study) -> bool:
    """The ids must be equal. Issuer, name and birth date must be, where both studies give them."""
    stated = (
        (one.patient_issuer, other.patient_issuer),
        (_name_key(one.patient_name), _name_key(other.patient_name)),
        (one.birth_date, other.birth_date),
    )
    return one.patient_id == other.patient_id and all(a == b for a, b in stated if a and b)


def _name_key(name: str) -> list[str]:
    """Letter case, empty components and the ideographic and phonetic spellings do not count."""
    return name.strip("=").split("=")[0].casefold().replace("^", " ").split()


def _text(header: Dataset, *keywords: str) -> str:
    return " ".join(filter(None, (text(header, keyword) for keyword in keywords)))[:_LONGEST_TEXT]


def _uid(header: Dataset, keyword: str) -> str:
    return valid_uid(text(header, keyword), keyword)


def valid_uid(value: str, keyword: str) -> str:
    if len(value) > 64 or not re.fullmatch(r"[0-9]+(\.[0-9]+)*", value):
        problem = "empty" if not value else "too long" if len(value) > 64 else "not digits and dots"
        raise ObjectRefusedError(StoreStatus.INVALID_INSTANCE, f"{keyword} is {problem}")
    return value


def _origin(taken_on: date | None, now: datetime, settings: Settings) -> Origin:
    old = taken_on and (now.date() - taken_on).days > settings.analysis.fresh_days
    return Origin.ARCHIVE if old else Origin.LIVE


def _derived_from(header: Dataset) -> str:
    try:
        return _text(header.SourceImageSequence[0], "ReferencedSOPInstanceUID")
    except Exception:  # noqa: BLE001  Absent or malformed: either way there is no reference.
        return ""


def _expected_slices(header: Dataset) -> int | None:
    """How many objects make the series. A multi-frame one is whole, unless it is concatenated."""
    if count(header, "NumberOfFrames") > 1:
        whole = "ConcatenationUID" not in header
        stated = 1 if whole else count(header, "InConcatenationTotalNumber")
    else:
        stated = count(header, "ImagesInAcquisition")
        stated = stated if stated > 1 else 0  # Some scanners count each slice as an acquisition.
    return stated if 0 < stated <= MAX_FRAMES else None


def _check_inflated_size(path: Path, limit_mb: int) -> None:
    """pydicom inflates a deflated object whole, even to read its header."""
    try:
        meta, offset = split_dataset(path)
        if text(meta, "TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            return
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        with path.open("rb") as file:
            file.seek(offset)
            while size <= limit_mb << 20 and (chunk := file.read(16384)):
                size += len(inflater.decompress(chunk))
    except Exception as error:  # The parser raises whatever it meets, OSError included.
        raise UnreadableImageError("the file is not DICOM") from error
    if size > limit_mb << 20:
        raise ObjectRefusedError(StoreStatus.PAST_LIMIT, f"inflates to more than {limit_mb} MB")
