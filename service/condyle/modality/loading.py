"""Files as the objects that a modality would send."""

from pathlib import Path

from pydicom import Dataset

from condyle.modality.exposure import Examination, expose, photograph
from condyle_models.imaging.files import is_picture, read_dicom, read_picture
from condyle_models.imaging.header import SIMULATED
from condyle_models.imaging.photograph import Photograph


def load(path: Path, stem: Examination | None = None) -> Dataset:
    """A DICOM file as it is; a PNG or JPEG as a radiograph of its own, or a view of `stem`."""
    if stem and is_picture(path):
        view = Photograph.read(path)
        image = photograph(view.pixels, stem)
        image.ImageComments = SIMULATED if view.simulated else ""
        return image
    if is_picture(path):
        return expose(read_picture(path), Examination(description=path.name[:64]))
    return read_dicom(path)
