"""A simulated MR study as DICOM, for the demo and the tests. Every object is marked so."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.valuerep import DSfloat

from condyle_models.acl.phantom.anatomy import Anatomy, Floats
from condyle_models.acl.phantom.contrast import Weighting
from condyle_models.acl.phantom.parametric import parametric_knee
from condyle_models.acl.phantom.scan import (
    AXIAL,
    CORONAL,
    SAGITTAL,
    Patient,
    Plane,
    draw_patient,
    draw_protocol,
    scan,
)
from condyle_models.pipeline import Side

_FIELD_MM = 160.0
_KNEE_FROM_MIDLINE_MM = 70.0
_VARIETY = 0.4
_TIMES_MS = {  # repetition, echo
    Weighting.PD_FAT_SUPPRESSED: (3000, 35),
    Weighting.T2_FAT_SUPPRESSED: (4200, 75),
    Weighting.GRADIENT_ECHO: (18, 6),
    Weighting.PD: (2800, 28),
    Weighting.T2: (4000, 90),
    Weighting.T1: (600, 11),
}


@dataclass(frozen=True, eq=False)
class SeriesPlan:
    description: str
    weighting: Weighting
    axes: Floats
    slices: int
    step_mm: float
    size_px: int


LOCALISER = SeriesPlan("Localizer", Weighting.GRADIENT_ECHO, AXIAL, 3, 12.0, 128)
SAGITTAL_T1 = SeriesPlan("Sag T1", Weighting.T1, SAGITTAL, 10, 5.0, 192)
SAGITTAL_PD = SeriesPlan("Sag PD FS", Weighting.PD_FAT_SUPPRESSED, SAGITTAL, 24, 3.3, 320)
CORONAL_T2 = SeriesPlan("Cor T2 FS", Weighting.T2_FAT_SUPPRESSED, CORONAL, 10, 5.0, 192)


def draw_study(
    rng: np.random.Generator,
    *,
    grade: str = "normal",
    side: Side = "right",
    patient_name: str = "PHANTOM^KNEE",
    patient_id: str = "PHANTOM-KNEE",
    accession_number: str = "",
    when: datetime | None = None,
    plans: Sequence[SeriesPlan] = (LOCALISER, SAGITTAL_T1, SAGITTAL_PD, CORONAL_T2),
    anatomy: Callable[[np.random.Generator], Anatomy] = parametric_knee,
) -> list[Dataset]:
    """Draw one examination, series by series. Its pixels follow from `rng`; its UIDs are new.

    Args:
        grade: `normal`, `partial` or `complete`.
        when: The time of the study, by default now.
    """
    patient = draw_patient(rng, anatomy(rng), grade, variety=_VARIETY)
    when = when or datetime.now().astimezone()
    study = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientName": patient_name,
        "PatientID": patient_id,
        "PatientBirthDate": "",
        "PatientSex": "",
        "QualityControlSubject": "YES",
        "StudyInstanceUID": uid.generate_uid(),
        "StudyDate": f"{when:%Y%m%d}",
        "StudyTime": f"{when:%H%M%S}",
        "StudyID": "",
        "StudyDescription": "MR knee (simulated)",
        "AccessionNumber": accession_number,
        "ReferringPhysicianName": "",
        "Modality": "MR",
        "Manufacturer": "Condyle phantom",
        "BodyPartExamined": "KNEE",
        "Laterality": side[0].upper(),
        "PatientPosition": "FFS",
        "FrameOfReferenceUID": uid.generate_uid(),
        "PositionReferenceIndicator": "",
        "ImageComments": "Simulated image, not of a patient",
    }
    images = []
    for number, plan in enumerate(plans, start=1):
        for image in _draw_series(rng, patient, plan, side):
            _set(image, study | {"SeriesNumber": number})
            images.append(image)
    return images


def _draw_series(
    rng: np.random.Generator, patient: Patient, plan: SeriesPlan, side: Side
) -> list[Dataset]:
    protocol = draw_protocol(rng, plan.weighting, variety=_VARIETY)
    pixel_mm = _FIELD_MM / plan.size_px
    outwards = 1 if side == "left" else -1
    to_patient = np.array([(outwards, 0, 0), (0, 0, 1), (0, -1, 0)])
    down, across = plan.axes[1:] @ to_patient.T
    if across[0] < 0:  # Viewers expect the patient's left on the right of a coronal or axial image.
        across, axes = -across, plan.axes * np.array([[1], [1], [-1]], np.float32)
    else:
        axes = plan.axes
    repetition_ms, echo_ms = _TIMES_MS[plan.weighting]
    series = {
        "SOPClassUID": uid.MRImageStorage,
        "SeriesInstanceUID": uid.generate_uid(),
        "SeriesDescription": plan.description,
        "ImageType": ["ORIGINAL", "PRIMARY", "OTHER"],
        "ScanningSequence": "GR" if plan.weighting is Weighting.GRADIENT_ECHO else "SE",
        "SequenceVariant": "NONE",
        "ScanOptions": "FS" if plan.weighting.endswith("_fs") else "",
        "MRAcquisitionType": "2D",
        "RepetitionTime": repetition_ms,
        "EchoTime": echo_ms,
        "EchoTrainLength": 1,
        "SliceThickness": _decimals([plan.step_mm / 1.1])[0],
        "SpacingBetweenSlices": plan.step_mm,
        "PixelSpacing": _decimals([pixel_mm, pixel_mm]),
        "ImageOrientationPatient": _decimals([*across, *down]),
    }
    images = []
    for index in range(plan.slices):
        centre_mm = (index - (plan.slices - 1) / 2) * plan.step_mm * axes[0]
        plane = Plane(centre_mm, axes, plan.size_px, pixel_mm, plan.step_mm / 1.1)
        stored = np.clip(1500 * scan(rng, patient, protocol, plane).pixels, 0, 4095)
        corner_mm = to_patient @ centre_mm - (down + across) * (_FIELD_MM - pixel_mm) / 2
        corner_mm[0] += outwards * _KNEE_FROM_MIDLINE_MM
        image = Dataset()
        image.file_meta = FileMetaDataset()
        _set(image, series)
        image.set_pixel_data(stored.astype(np.uint16), "MONOCHROME2", 12)
        image.file_meta.MediaStorageSOPClassUID = image.SOPClassUID
        image.InstanceNumber = index + 1
        image.ImagePositionPatient = _decimals(corner_mm.tolist())
        image.WindowCenter, image.WindowWidth = 650, 1300
        images.append(image)
    return images


def _set(image: Dataset, attributes: Mapping[str, object]) -> None:
    for keyword, value in attributes.items():
        setattr(image, keyword, value)


def _decimals(values: Sequence[float]) -> list[DSfloat]:
    return [DSfloat(round(float(value), 5) + 0.0) for value in values]
