import io
import logging
import struct

import imagecodecs
import numpy as np
import pytest
from pydicom import uid

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.files import read_dicom
from condyle_models.imaging.pixels import TRANSFER_SYNTAXES, decode_frame
from tests.models.imaging import forms
from tests.models.imaging.forms import film, in_syntax, shades
from tests.support.programs import dcmtk
from tests.support.sites import save

COMPRESSED = [syntax for syntax in TRANSFER_SYNTAXES if syntax.is_compressed]
GREY = shades()
DEEP = GREY.astype(np.uint16) * 16
each = pytest.mark.parametrize


def decoded(encoded, index=0):
    return decode_frame(read_dicom(io.BytesIO(encoded)), index)


def fit_for(syntax):
    return film(GREY) if syntax == uid.JPEGBaseline8Bit else film(DEEP, bits=12)


@each("syntax", TRANSFER_SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_each_syntax_on_offer_decodes_in_silence(syntax, caplog):
    dataset = fit_for(syntax)
    encoded, expected = in_syntax(dataset, syntax), dataset.pixel_array.astype(int)
    with caplog.at_level(logging.WARNING):
        error = np.abs(decoded(encoded) - expected).mean()
    assert error <= (0.01 * expected.max() if syntax in forms.LOSSY_ENCODERS else 0)
    assert caplog.records == []


@each("command", ["dcmcjpeg +e1", "dcmcjpeg +el +fs 1", "dcmcjpls", "dcmcrle", "dcmconv +tb"])
@each("form", ["8 bits", "12 bits", "signed", "RGB", "YBR", "frames"])
def test_what_dcmtk_encodes_decodes_exactly(tmp_path, command, form):
    half, signed = np.full_like(GREY, 128), DEEP.astype(np.int16) - 2048
    dataset, expected = {
        "8 bits": lambda: (film(GREY), GREY),
        "12 bits": lambda: (film(DEEP, bits=12), DEEP),
        "signed": lambda: (film(signed, bits=12), signed),
        "RGB": lambda: (film(np.dstack([GREY] * 3), "RGB"), GREY),
        "YBR": lambda: (film(np.dstack([GREY, half, half]), "YBR_FULL"), GREY),
        "frames": lambda: (film(np.stack([DEEP[::-1], DEEP]), bits=12), DEEP),
    }[form]()
    done = dcmtk(*command.split(), save(dataset, tmp_path / "in.dcm"), tmp_path / "out.dcm")
    assert done.returncode == 0, done.stderr
    frame = decoded((tmp_path / "out.dcm").read_bytes(), int(form == "frames"))
    np.testing.assert_array_equal(frame, expected)


@each("signed", [False, True])
@each("shift", [0, 4])
@each("syntax", [uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian])
def test_bits_that_are_not_stored_do_not_count(signed, shift, syntax):
    expected = DEEP.astype(np.int16) - 2048 if signed else DEEP
    dataset = film(expected, bits=12, HighBit=11 + shift)
    rubbish = np.random.default_rng(0).integers(16, size=DEEP.shape) << (0 if shift else 12)
    dataset.PixelData = ((expected & 0xFFF).astype(int) << shift | rubbish).astype("<u2").tobytes()
    np.testing.assert_array_equal(decoded(in_syntax(dataset, syntax)), expected)


def test_lossy_overshoot_does_not_turn_white_into_black():
    edges = np.where(GREY > 128, 1023, 0).astype(np.uint16)
    frame = decoded(in_syntax(film(edges, bits=10), uid.JPEGExtended12Bit))
    assert np.abs(frame.astype(int) - edges).max() < 100


@each(("photometric", "space"), [("YBR_FULL_422", "YCBCR"), ("RGB", "YCBCR"), ("RGB", "RGB")])
def test_grey_in_a_colour_jpeg_stays_grey(photometric, space):
    colour = np.dstack([GREY] * 3)
    codestream = imagecodecs.jpeg8_encode(colour, 95, colorspace="RGB", outcolorspace=space)
    dataset = film(colour, "RGB", PhotometricInterpretation=photometric)
    frame = decoded(forms.with_codestream(dataset, uid.JPEGBaseline8Bit, bytes(codestream)))
    assert np.abs(frame.astype(int) - GREY).mean() < 2


@each("syntax", COMPRESSED, ids=lambda syntax: syntax.keyword)
@each("share", [0.02, 0.5, 0.8])
@each("end", [b"", b"\xff\xd9"], ids=["cut", "cut and closed"])
def test_a_truncated_codestream_never_gives_part_of_an_image(syntax, share, end):
    encoded = in_syntax(fit_for(syntax), syntax, lambda data: data[: int(len(data) * share)] + end)
    with pytest.raises(UnreadableImageError):
        decoded(encoded)


@each("syntax", TRANSFER_SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_a_truncated_file_fails(syntax):
    with pytest.raises(UnreadableImageError):
        decoded(in_syntax(fit_for(syntax), syntax)[:-200])


def test_a_whole_jpeg_may_end_in_mid_grey_or_without_its_end_marker():
    values = DEEP.copy()
    values[-20:] = 2048
    assert (decoded(in_syntax(film(values, bits=12), uid.JPEGLosslessSV1)) == values).all()
    unclosed = in_syntax(film(DEEP, bits=12), uid.JPEGLosslessSV1, lambda data: data[:-2])
    assert (decoded(unclosed) == DEEP).all()


@each("syntax", forms.ENCODERS, ids=lambda syntax: syntax.keyword)
def test_a_codestream_that_claims_a_huge_size_never_reaches_its_decoder(syntax):
    def enlarge(data):
        data = data.replace(struct.pack(">LL", 81, 97), struct.pack(">LL", 60000, 60000))
        return data.replace(struct.pack(">HH", 97, 81), struct.pack(">HH", 60000, 60000))

    with pytest.raises(UnreadableImageError, match="compressed image is not the size"):
        decoded(in_syntax(fit_for(syntax), syntax, enlarge))


@each(
    ("attributes", "cause"),
    [
        ({"Rows": 60000, "Columns": 60000}, "more than 120,000,000 pixels"),
        ({"NumberOfFrames": 5000}, "more than 4,096 frames"),
        ({"SamplesPerPixel": 9000}, "neither grey nor colour"),
        ({"Rows": 200}, "truncated"),
    ],
)
def test_a_header_that_claims_too_much_is_refused_with_its_cause(attributes, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        decode_frame(film(GREY, **attributes))
