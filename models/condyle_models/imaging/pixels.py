"""Stored pixel values from a DICOM dataset, in each transfer syntax that Condyle accepts."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.utils import pixel_array

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging import codestreams, header

MAX_FRAME_PIXELS = 120_000_000
MAX_FRAMES = 4096

_Decoder = Callable[[bytes, codestreams.Layout], NDArray[Any]]
_LOSSLESS: dict[str, _Decoder] = {
    uid.RLELossless: codestreams.decode_rle,
    uid.JPEGLosslessSV1: codestreams.decode_jpeg,
    uid.JPEGLossless: codestreams.decode_jpeg,
    uid.JPEGLSLossless: codestreams.decode_jpeg_ls,
    uid.JPEG2000Lossless: codestreams.decode_jpeg_2000,
    uid.HTJ2KLossless: codestreams.decode_jpeg_2000,
    uid.HTJ2KLosslessRPCL: codestreams.decode_jpeg_2000,
}
_LOSSY: dict[str, _Decoder] = {
    uid.JPEGLSNearLossless: codestreams.decode_jpeg_ls,
    uid.JPEG2000: codestreams.decode_jpeg_2000,
    uid.HTJ2K: codestreams.decode_jpeg_2000,
    uid.JPEGExtended12Bit: codestreams.decode_jpeg,
    uid.JPEGBaseline8Bit: codestreams.decode_jpeg,
}
_DECODERS = _LOSSLESS | _LOSSY

# In order of preference: a sender that offers a choice is never asked for a lossy syntax.
TRANSFER_SYNTAXES: tuple[str, ...] = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    *_DECODERS,
)


def decode_frame(dataset: Dataset, index: int = 0, *, colour: bool = False) -> NDArray[Any]:
    """One frame's stored values as (row, column); of colour, its luminance. It may be read-only.

    With `colour`, the frame is 8-bit (row, column, RGB) instead.
    """
    if not header.has(dataset, "PixelData"):
        raise UnreadableImageError("the pixel data is missing or truncated")
    try:
        return _decode(dataset, index, colour)
    except UnreadableImageError:
        raise
    except Exception as error:  # Each decoder has its own errors, and they may quote the header.
        raise UnreadableImageError(
            "the pixel data is truncated, corrupt or not as its header describes"
        ) from error


def is_compressed(dataset: Dataset) -> bool:
    return header.text(dataset.file_meta, "TransferSyntaxUID") in _DECODERS


def check_size(rows: int, columns: int, frames: int = 1) -> None:
    """Refuse an image past the limits, before memory is spent on it."""
    if rows * columns > MAX_FRAME_PIXELS:
        raise UnreadableImageError(f"the image has more than {MAX_FRAME_PIXELS:,} pixels")
    if frames > MAX_FRAMES:
        raise UnreadableImageError(f"the image has more than {MAX_FRAMES:,} frames")


def _decode(dataset: Dataset, index: int, colour: bool) -> NDArray[Any]:
    rows, columns, allocated = (
        header.count(dataset, k) for k in ("Rows", "Columns", "BitsAllocated")
    )
    samples = int(dataset.get("SamplesPerPixel") or 1)  # A malformed count must not read as one.
    layout = codestreams.Layout(rows, columns, samples, -(-allocated // 8))
    frames = int(dataset.get("NumberOfFrames") or 1)
    check_size(layout.rows, layout.columns, frames)
    if min(rows, columns, frames) <= 0:
        raise UnreadableImageError("the header does not give the image's size")
    if samples not in (1, 3) or not 8 <= allocated <= 32:
        raise UnreadableImageError("the pixels are neither grey nor colour, of 8 to 32 bits")
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax not in TRANSFER_SYNTAXES:
        raise UnreadableImageError("the transfer syntax is not one that Condyle decodes")
    luminance_first = header.text(dataset, "PhotometricInterpretation").startswith("YBR_FULL")
    if decoder := _DECODERS.get(syntax):
        encoded = get_frame(dataset.PixelData, index, number_of_frames=frames)
        frame = decoder(encoded, layout)
        # A JFIF file is YCbCr, whatever the header that was put around it says.
        luminance_first |= syntax == uid.JPEGBaseline8Bit and encoded[6:10] == b"JFIF"
    elif samples == 1 and syntax.is_little_endian and allocated % 8 == 0:
        # Every frame must be there. pydicom's own checks would cost most of a slice's time.
        shape, stored = (frames, layout.rows, layout.columns), f"<u{layout.sample_bytes}"
        frame = np.frombuffer(dataset.PixelData, stored, math.prod(shape)).reshape(shape)[index]
    else:
        frame = pixel_array(dataset, index=index, raw=True, correct_unused_bits=False)
        frame = frame.astype(frame.dtype.newbyteorder("="), copy=False)
    if frame.shape != (layout.rows, layout.columns, samples)[: 2 + (samples > 1)]:
        raise UnreadableImageError("the decoded image is not the size its header gives")
    frame = _stored_bits(frame, dataset)
    if colour:
        levels = cv2.convertScaleAbs(frame, alpha=255 / (2 ** int(dataset.BitsStored) - 1))
        if samples == 1:
            return cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)
        if luminance_first:  # DICOM has Cb before Cr, and OpenCV after.
            return cv2.cvtColor(levels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
        return levels
    if samples == 1:
        return frame
    return frame[..., 0] if luminance_first else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)


def _stored_bits(frame: NDArray[Any], dataset: Dataset) -> NDArray[Any]:
    """The other bits may hold anything, and the top stored bit carries the sign (PS3.5 8.1.1)."""
    syntax, width = dataset.file_meta.TransferSyntaxUID, 8 * frame.itemsize
    bits, kind = min(int(dataset.BitsStored), width), "i" if dataset.PixelRepresentation else "u"
    if syntax in _LOSSY and kind == frame.dtype.kind:
        # Lossy coding overshoots at edges. Without its top bits, white would turn black.
        lowest = -(1 << bits - 1) if kind == "i" else 0
        return np.asarray(frame.clip(lowest, lowest + (1 << bits) - 1))
    frame = frame.view(f"{kind}{frame.itemsize}")
    if bits == width:
        return frame
    top = dataset.get("HighBit")
    shifted = not syntax.is_compressed and top in range(bits, width)  # Retired, but in archives.
    if kind == "u" and not shifted:
        return np.asarray(frame & ((1 << bits) - 1)) if frame.max() >> bits else frame
    aligned: NDArray[Any] = frame << (width - (top + 1 if shifted else bits))
    aligned >>= width - bits
    return aligned
