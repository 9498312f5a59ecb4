"""Stored pixel values from a DICOM dataset, in each transfer syntax that Condyle accepts."""

from collections.abc import Callable
from typing import Any

import imagecodecs
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import pixel_array

from condyle_models.errors import UnreadableImageError

MAX_FRAME_PIXELS = 120_000_000
MAX_FRAMES = 4096

# imagecodecs reads 12-bit JPEG, which pydicom's plug-ins do not, and is faster on the rest.
_CODECS: dict[str, Callable[[bytes], NDArray[Any]]] = {
    uid.JPEGLosslessSV1: imagecodecs.jpeg8_decode,
    uid.JPEGLossless: imagecodecs.jpeg8_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEG2000Lossless: imagecodecs.jpeg2k_decode,
    uid.HTJ2KLossless: imagecodecs.jpeg2k_decode,
    uid.HTJ2KLosslessRPCL: imagecodecs.jpeg2k_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
    uid.JPEG2000: imagecodecs.jpeg2k_decode,
    uid.HTJ2K: imagecodecs.jpeg2k_decode,
    uid.JPEGExtended12Bit: imagecodecs.jpeg8_decode,
    uid.JPEGBaseline8Bit: imagecodecs.jpeg8_decode,
}

# In order of preference: a sender that offers a choice is never asked for a lossy syntax.
TRANSFER_SYNTAXES: tuple[str, ...] = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    *_CODECS,
)


def decode_frame(dataset: Dataset, index: int = 0) -> NDArray[Any]:
    """One frame's stored values, as (row, column) or (row, column, RGB). It may be read-only."""
    if "PixelData" not in dataset:
        raise UnreadableImageError("the object has no pixel data")
    try:
        shape = (int(dataset.Rows), int(dataset.Columns))
        frames = int(dataset.get("NumberOfFrames") or 1)
        check_size(*shape, frames)
        codec = _CODECS.get(dataset.file_meta.TransferSyntaxUID)
        if codec is None:
            return pixel_array(dataset, index=index, view_only=True)
        frame = codec(get_frame(dataset.PixelData, index, number_of_frames=frames))
        if frame.shape[:2] != shape:
            raise UnreadableImageError("the compressed image is not the size its header gives")
        return _stored_bits(frame, int(dataset.BitsStored), signed=dataset.PixelRepresentation == 1)
    except UnreadableImageError:
        raise
    except Exception as error:  # Each decoder has its own errors, and they may quote the header.
        raise UnreadableImageError(
            "the pixel data is truncated, corrupt or not as its header describes"
        ) from error


def check_size(rows: int, columns: int, frames: int = 1) -> None:
    """Refuse an image past the limits, before memory is spent on it."""
    if rows * columns > MAX_FRAME_PIXELS:
        raise UnreadableImageError(f"the image has more than {MAX_FRAME_PIXELS:,} pixels")
    if frames > MAX_FRAMES:
        raise UnreadableImageError(f"the image has more than {MAX_FRAMES:,} frames")


def _stored_bits(frame: NDArray[Any], bits: int, *, signed: bool) -> NDArray[Any]:
    """JPEG and JPEG-LS know no sign: the top stored bit carries it (PS3.5 8.1.1)."""
    frame = frame.view(f"{'i' if signed else 'u'}{frame.itemsize}")
    unused = 8 * frame.itemsize - bits
    if unused > 0:
        frame <<= unused
        frame >>= unused
    return frame
