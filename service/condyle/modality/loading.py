"""Files as the objects that a modality would send."""

from pathlib import Path

from pydicom import Dataset

from condyle.modality.exposure import Examination, expose, photograph
from condyle_models.imaging.files import is_picture, read_dicom, read_picture


def load(path: Path, stem: Examination | None = None) -> Dataset:
    """A DICOM file as it is; a PNG or JPEG as a radiograph of its own, or a view of `stem`."""
    if stem and is_picture(path):
        return photograph(read_picture(path, colour=True), stem)
    if is_picture(path):
        return expose(read_picture(path), Examination(description=path.name[:64]))
    return read_dicom(path)
