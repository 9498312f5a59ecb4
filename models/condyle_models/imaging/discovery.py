"""Finding the images among files and folders."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydicom.misc import is_dicom

from condyle_models.errors import CondyleError
from condyle_models.imaging.files import is_picture

_IMAGE_SUFFIXES = {"", ".dcm", ".dicom", ".ima", ".png", ".jpg", ".jpeg"}


def find_images(paths: Iterable[Path]) -> list[Path]:
    """Each file that is named, and the images in each folder, once each."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise CondyleError(f"{path} does not exist")
        images = sorted(_images_in(path)) if path.is_dir() else [path]
        if not images:
            raise CondyleError(f"there is no DICOM, PNG or JPEG file in {path}")
        found += images
    return list(dict.fromkeys(found))


def _images_in(folder: Path) -> Iterator[Path]:
    """A file that is named like an image counts even if it is broken, so that it is reported."""
    for path in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or path.name.upper() == "DICOMDIR" or not path.is_file():
            continue
        suffix = path.suffix.lower()
        if suffix in _IMAGE_SUFFIXES or suffix[1:].isdigit() or is_dicom(path) or is_picture(path):
            yield path
