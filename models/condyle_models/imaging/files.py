"""Reading DICOM, PNG and JPEG files."""

import re
from collections.abc import Callable
from mmap import ACCESS_COPY, mmap
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydicom import Dataset, charset, uid
from pydicom.filereader import read_partial

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.codestreams import check_jpeg_is_whole
from condyle_models.imaging.header import has, text
from condyle_models.imaging.pixels import check_size

_PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff")
_LARGE_ELEMENT_BYTES, _LEAST_PIXEL_BYTES = 8 << 20, 16 << 10
_BITS_ALLOCATED, _PIXELS = 0x0028_0100, {0x7FE0_0008, 0x7FE0_0009, 0x7FE0_0010}


def is_picture(path: Path) -> bool:
    """Whether a file is PNG or JPEG, whatever it is named."""
    with path.open("rb") as file:
        return file.read(4).startswith(_PICTURE_SIGNATURES)


def is_stored_grey(picture: Path) -> bool:
    """Told from the header, with no decoding."""
    with Image.open(picture) as image:
        return Image.getmodebase(image.mode) == "L"


def read_picture(path: Path, *, colour: bool = False) -> NDArray[Any]:
    """A PNG or JPEG as 8- or 16-bit grey, or as 8-bit RGB, upright as a viewer would show it."""
    try:
        with Image.open(path) as image:
            check_size(image.height, image.width)
            if image.format == "JPEG" and np.all(np.equal(image.getpixel((-1, -1)) or 0, 128)):
                check_jpeg_is_whole(path.read_bytes())
            ImageOps.exif_transpose(image, in_place=True)
            if colour:
                return np.asarray(image.convert("RGB"))
            return np.asarray(image if image.mode == "I;16" else image.convert("L"))
    except (OSError, SyntaxError, ValueError, RuntimeError, Image.DecompressionBombError) as error:
        raise UnreadableImageError("the picture is truncated, corrupt or too large") from error


def read_dicom(source: Path | BinaryIO) -> Dataset:
    """A DICOM file, with or without the preamble that older archives leave out."""
    return _checked(lambda: pydicom.dcmread(source, force=True))


def open_dicom(path: Path) -> Dataset:
    """A header whose pixels stay on the disk until they are decoded, or found to be broken."""
    try:
        return _checked(lambda: pydicom.dcmread(path, _LEAST_PIXEL_BYTES, force=True))
    except UnreadableImageError:
        return read_header(path)


def read_header(path: Path) -> Dataset:
    """What stands before the pixels."""
    return _checked(lambda: _read_until(path, _PIXELS))


def read_outline(path: Path) -> Dataset:
    """Patient, study, series and size. It spares enhanced MR's per-frame groups, which are slow."""
    return _checked(lambda: _read_until(path, {_BITS_ALLOCATED, *_PIXELS}))


def _read_until(path: Path, tags: set[int]) -> Dataset:
    def is_end(tag: int, *_: object) -> bool:
        return tag in tags

    # A file would cost a system call for each element, and each lets another thread cut in.
    # The mapping is private, since some network file systems refuse a shared one.
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_COPY) as mapped:
        header = read_partial(cast(BinaryIO, mapped), is_end, _LARGE_ELEMENT_BYTES, force=True)
    header.filename, header.fileobj_type = str(path), open  # For the elements that were deferred.
    return header


def _checked(read: Callable[[], Dataset]) -> Dataset:
    try:
        dataset = read()
    except Exception as error:  # The parser raises whatever it meets, and may quote the header.
        raise UnreadableImageError("the file is not readable DICOM, PNG or JPEG") from error
    if not has(dataset, "SOPClassUID"):
        raise UnreadableImageError("the file is not a DICOM, PNG or JPEG image")
    if not has(dataset.file_meta, "TransferSyntaxUID"):
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        )
    _respell_character_set(dataset)
    return dataset


def _respell_character_set(dataset: Dataset) -> None:
    """Read "iso_ir192" as ISO_IR 192. pydicom would decode its text as Latin-1."""
    stated = text(dataset, "SpecificCharacterSet").split("\\")
    if set(stated) <= charset.python_encoding.keys():
        return
    terms = {_letters_and_digits(term): term for term in charset.python_encoding}
    terms["UTF8"] = "ISO_IR 192"
    meant = [terms.get(_letters_and_digits(term), "") for term in stated]
    implicit, little_endian = dataset.original_encoding
    dataset.set_original_encoding(implicit, little_endian, charset.convert_encodings(meant))


def _letters_and_digits(term: str) -> str:
    return re.sub("[^A-Z0-9]", "", term.upper())
