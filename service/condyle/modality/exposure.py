"""A picture as the object that an X-ray room or a microscope would send."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.valuerep import format_number_as_ds


def new_uid() -> uid.UID:
    return uid.generate_uid(prefix=None)


def _new_number() -> str:
    return f"TEST{uuid4().hex[:8].upper()}"


@dataclass(frozen=True)
class Examination:
    """A study of a test patient, whose id cannot be taken for a real one."""

    patient_name: str = "TEST^Picture"
    description: str = ""
    patient_id: str = field(default_factory=_new_number)
    accession: str = field(default_factory=_new_number)
    study_uid: str = field(default_factory=new_uid)

    def stamp(self, dataset: Dataset) -> Dataset:
        """Make an object part of this study, taken now."""
        now = datetime.now().astimezone()
        dataset.SpecificCharacterSet = "ISO_IR 192"
        dataset.PatientName, dataset.PatientID = self.patient_name, self.patient_id
        dataset.StudyInstanceUID, dataset.AccessionNumber = self.study_uid, self.accession
        dataset.StudyDescription = self.description
        dataset.StudyDate, dataset.StudyTime = f"{now:%Y%m%d}", f"{now:%H%M%S}"
        return dataset


def expose(
    pixels: NDArray[Any],
    examination: Examination,
    *,
    mm_per_px: float | None = None,
    laterality: str = "",
) -> Dataset:
    """16-bit DX FOR PRESENTATION, from integers as they are or from floats between 0 and 1."""
    if pixels.dtype.kind == "f":
        pixels = np.rint(pixels.clip(0, 1) * 4095)
    stored = pixels.astype(np.uint16)
    image = _image(uid.DigitalXRayImageStorageForPresentation, examination, laterality)
    image.Modality, image.PresentationIntentType = "DX", "FOR PRESENTATION"
    if mm_per_px:
        image.ImagerPixelSpacing = [format_number_as_ds(float(mm_per_px))] * 2
    bits = max(8, int(stored.max()).bit_length())
    image.set_pixel_data(stored, "MONOCHROME2", bits, generate_instance_uid=False)
    image.WindowCenter, image.WindowWidth = 2 ** (bits - 1), 2**bits
    image.PresentationLUTShape = "IDENTITY"
    return image


def photograph(
    pixels: NDArray[np.uint8], examination: Examination, laterality: str = ""
) -> Dataset:
    """A VL Microscopic Image, from (row, column, RGB)."""
    image = _image(uid.VLMicroscopicImageStorage, examination, laterality)
    image.Modality, image.AcquisitionContextSequence = "GM", []
    image.LossyImageCompression = image.PatientOrientation = image.Manufacturer = ""
    image.set_pixel_data(pixels, "RGB", 8, generate_instance_uid=False)
    return image


def _image(sop_class: uid.UID, examination: Examination, laterality: str) -> Dataset:
    image = examination.stamp(Dataset())
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    image.SOPClassUID = sop_class
    image.SOPInstanceUID, image.SeriesInstanceUID = new_uid(), new_uid()
    image.ImageType = ["DERIVED", "SECONDARY"]
    image.SeriesNumber = image.InstanceNumber = 1
    image.ImageLaterality = laterality
    for keyword in ("PatientBirthDate", "PatientSex", "ReferringPhysicianName", "StudyID"):
        setattr(image, keyword, "")
    return image
