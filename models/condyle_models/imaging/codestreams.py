"""Decoding one compressed frame, whose own claims are checked before memory is spent on them.

imagecodecs reads 12-bit JPEG, which pydicom's plug-ins do not, and is faster on the rest. No
decoder here converts colours, except where JPEG 2000 undoes its own transform.
"""

import struct
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from condyle_models.errors import UnreadableImageError
from condyle_models.runtime.cpus import default_threads

_END_OF_IMAGE = b"\xff\xd9"
# ITU-T T.81 table B.1, and F7 for JPEG-LS.
_START_OF_FRAME = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_MOST_TILES = 8192
_TRUNCATED = "the compressed image is truncated"


@dataclass(frozen=True)
class Layout:
    """A frame as the DICOM header describes it."""

    rows: int
    columns: int
    samples: int
    sample_bytes: int

    def confirm(self, rows: int, columns: int, samples: int) -> None:
        if (rows, columns, samples) != (self.rows, self.columns, self.samples):
            raise UnreadableImageError("the compressed image is not the size its header gives")


def decode_jpeg(encoded: bytes, layout: Layout) -> NDArray[Any]:
    precision, *size = _frame_header(encoded)
    layout.confirm(*size)
    space = "RGB" if layout.samples == 3 else None
    frame = imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space)
    if np.all(frame[-1, -1] == 1 << (precision - 1)):
        check_jpeg_is_whole(encoded)
    return frame


def check_jpeg_is_whole(encoded: bytes) -> None:
    """libjpeg paints what is missing mid-grey, without an error.

    A whole image has no use for more data, so it decodes the same with some put before its end.
    """
    data, end, _ = encoded.rpartition(_END_OF_IMAGE)
    longer, decode = data + b"\x55" * 256 + end, imagecodecs.jpeg8_decode
    if not end or not np.array_equal(decode(encoded), decode(longer)):
        raise UnreadableImageError(_TRUNCATED)


def decode_jpeg_ls(encoded: bytes, layout: Layout) -> NDArray[Any]:
    layout.confirm(*_frame_header(encoded)[1:])
    if _END_OF_IMAGE not in encoded:  # CharLS takes seconds to find that out.
        raise UnreadableImageError(_TRUNCATED)
    return imagecodecs.jpegls_decode(encoded)


def decode_jpeg_2000(encoded: bytes, layout: Layout) -> NDArray[Any]:
    """Some senders wrap the codestream in a JP2 file. Its SIZ segment is in ITU-T T.800 A.5.1."""
    codestream = encoded[encoded.index(b"\xff\x4f\xff\x51") :]
    right, bottom, left, top, tile_width, tile_height, _, _, samples = struct.unpack_from(
        ">8LH", codestream, 8
    )
    layout.confirm(bottom - top, right - left, samples)
    if layout.rows * layout.columns > _MOST_TILES * tile_width * tile_height:
        raise UnreadableImageError(f"the compressed image has more than {_MOST_TILES:,} tiles")
    return imagecodecs.jpeg2k_decode(codestream, planar=False, numthreads=default_threads())


def decode_rle(encoded: bytes, layout: Layout) -> NDArray[Any]:
    """PS3.5 annex G: a PackBits segment for each byte of each sample, the highest byte first."""
    count, *starts = struct.unpack_from("<16L", encoded)
    layout.confirm(layout.rows, layout.columns, count // layout.sample_bytes)
    pixels = layout.rows * layout.columns
    frame = np.empty((pixels, layout.samples, layout.sample_bytes), np.uint8)
    for number, (start, end) in enumerate(pairwise([*starts[:count], len(encoded)])):
        sample, byte = divmod(number, layout.sample_bytes)
        # Some encoders pad the decoded segment too.
        segment = imagecodecs.packbits_decode(encoded[start:end], out=pixels + 128)
        frame[:, sample, -1 - byte] = np.frombuffer(segment, np.uint8, pixels)
    shape = (layout.rows, layout.columns, layout.samples)
    return frame.view(f"<u{layout.sample_bytes}").reshape(shape[: 2 + (layout.samples > 1)])


def _frame_header(encoded: bytes) -> tuple[int, int, int, int]:
    """Precision, rows, columns and samples of a JPEG or JPEG-LS codestream (T.81 B.2.2)."""
    position = 2
    while True:
        prefix, marker, length = struct.unpack_from(">BBH", encoded, position)
        if prefix != 0xFF or not (marker >= 0xC0 and not 0xD0 <= marker <= 0xDA):
            raise UnreadableImageError("the compressed image has no frame header")
        if marker in _START_OF_FRAME:
            return struct.unpack_from(">BHHB", encoded, position + 4)
        position += 1 if marker == 0xFF else 2 + length  # Fill bytes may precede a marker.
