"""What the SR and the key image have in common: each is a new series in the source's study."""

from typing import Any

import highdicom
from pydicom import Dataset
from pydicom.sr.coding import Code as DicomCode

from condyle import __version__
from condyle.reports.identity import IMPLEMENTATION_UID, MANUFACTURER
from condyle.reports.patient import UTF_8
from condyle.reports.report import Report
from condyle.store.tables import Instance

# PS3.16 CID 7005
_PROCESSING_EQUIPMENT = DicomCode("109102", "DCM", "Processing Equipment")
_SERIES_NUMBERS = {"sr": 9001, "key_image": 9002}


def new_series(report: Report, part: str) -> dict[str, Any]:
    """Arguments for a highdicom constructor."""
    name, version = report.algorithm
    made = report.result.created_at.astimezone()
    algorithm = highdicom.ContributingEquipment(
        manufacturer=MANUFACTURER,
        purpose_of_reference=_PROCESSING_EQUIPMENT,
        manufacturer_model_name=name,
        software_versions=version,
    )
    return {
        "series_instance_uid": report.result.uid(f"{part} series"),
        "series_number": _SERIES_NUMBERS[part],
        "sop_instance_uid": report.result.uid(part),
        "instance_number": 1,
        "series_description": report.description,
        "manufacturer": MANUFACTURER,
        "manufacturer_model_name": MANUFACTURER,
        "software_versions": __version__,
        "contributing_equipment": [algorithm],
        "specific_character_set": UTF_8,
        "content_date": made.date(),
        "content_time": made.time(),
    }


def complete(dataset: Dataset, report: Report) -> Dataset:
    """Give the object its patient and study, and the result's time instead of this attempt's."""
    dataset.update(report.header)
    made = report.result.created_at.astimezone()
    for entity in ("InstanceCreation", "Series", "Content"):
        setattr(dataset, f"{entity}Date", f"{made:%Y%m%d}")
        setattr(dataset, f"{entity}Time", f"{made:%H%M%S}")
    for equipment in dataset.ContributingEquipmentSequence:
        equipment.pop("ContributionDateTime", None)
    dataset.file_meta.ImplementationClassUID = IMPLEMENTATION_UID
    return dataset


def stand_in(report: Report, sop_class_uid: str, series_uid: str, sop_uid: str) -> Dataset:
    """As much of another object in the study as highdicom needs to refer to it."""
    dataset = Dataset()
    dataset.update(report.header)
    dataset.SOPClassUID, dataset.SOPInstanceUID = sop_class_uid, sop_uid
    dataset.SeriesInstanceUID = series_uid
    return dataset


def source_stand_in(report: Report, source: Instance) -> Dataset:
    return stand_in(report, source.sop_class_uid, source.series_uid, source.sop_uid)
