import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.files import read_dicom, read_header, read_outline, read_picture
from condyle_models.imaging.header import text
from tests.models.imaging.forms import film, in_syntax, read, shades, with_text

GREY = shades()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("character_set", "codec", "name"),
    [
        (b"ISO_IR192", "utf-8", "Müller^Jörg"),
        (b"iso-ir-192", "utf-8", "王^小東"),
        (b"UTF-8", "utf-8", "Müller^Jörg"),
        (b"ISO_IR144", "iso8859-5", "Иванов^Пётр"),
        (b"\\ISO2022 IR87", "iso2022_jp", "山田"),
        (b"GB 18030", "gb18030", "王^小东"),
        (b"KLINGON", "latin-1", "Müller^Jörg"),
        (b"zlib", "latin-1", "Müller^Jörg"),
        (b"utf_16", "latin-1", "Müller^Jörg"),
    ],
)
def test_a_misspelt_or_unknown_character_set_keeps_the_name(character_set, codec, name):
    dataset = read_dicom(io.BytesIO(with_text(character_set, name.encode(codec))))
    assert (text(dataset, "PatientName"), text(dataset, "PatientID")) == (name, "P1")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_text_that_is_not_in_its_character_set_keeps_what_can_be_read():
    encoded = with_text(b"ISO_IR 192", "Müller^Ann".encode("latin-1"))
    assert text(read_dicom(io.BytesIO(encoded)), "PatientName") == "M\ufffdller^Ann"
    assert read(encoded).pixels.shape == GREY.shape


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_a_file_without_preamble_or_meta_information_is_read(syntax):
    encoded = in_syntax(film(GREY), syntax)
    bare = encoded[144 + int.from_bytes(encoded[140:144], "little") :]
    np.testing.assert_array_equal(read(bare).pixels, read(encoded).pixels)


def test_a_value_that_cannot_be_parsed_counts_as_absent():
    item = b"\xfe\xff\0\xe0\x08\0\0\0" + b"\x10\0\x10\0ES\0\0"
    broken = b"SQ\0\0\x10\0\0\0" + item
    encoded = in_syntax(film(GREY), uid.ExplicitVRLittleEndian).replace(b"CS\2\0DX", broken)
    assert text(read_dicom(io.BytesIO(encoded)), "Modality") == ""


def test_a_huge_element_in_a_header_is_left_on_the_disk(tmp_path):
    dataset = film(GREY, EncapsulatedDocument=bytes(32 << 20))
    (tmp_path / "film.dcm").write_bytes(in_syntax(dataset, uid.ExplicitVRLittleEndian))
    tracemalloc.start()
    header = read_header(tmp_path / "film.dcm")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (header.Rows, peak_bytes < 8 << 20) == (97, True)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("end", [b"", b"\xff\xd9"])
def test_a_truncated_jpeg_file_fails(tmp_path, mode, end):
    path = tmp_path / "film.jpg"
    Image.fromarray(np.vstack([GREY, np.full((47, 81), 128, np.uint8)])).convert(mode).save(path)
    assert read_picture(path)[-1, -1] == 128
    path.write_bytes(path.read_bytes()[:-200] + end)
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_picture(path)


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian]
)
def test_text_is_the_same_before_and_after_pydicom_has_converted_it(syntax):
    stated = {
        "ImageType": ["ORIGINAL", "", "PROJECTION IMAGE"],
        "StudyDescription": " Knee, left",
        "PixelSpacing": ["0.150", "1e-1"],
        "InstanceNumber": "007",
        "AcquisitionTime": "101500.25",
        "PatientAge": "045Y",
        "StationName": "",
    }
    dataset = read_dicom(io.BytesIO(in_syntax(film(GREY, **stated), syntax)))
    keywords = [*stated, "Rows", "SOPInstanceUID"]
    before = [text(dataset, keyword) for keyword in keywords]
    list(dataset)
    assert [text(dataset, keyword) for keyword in keywords] == before
    assert before[:3] == ["ORIGINAL\\\\PROJECTION IMAGE", "Knee, left", "0.150\\1e-1"]


def test_an_outline_ends_with_the_size(tmp_path):
    path = tmp_path / "film.dcm"
    path.write_bytes(in_syntax(film(GREY, WindowCenter=5), uid.ExplicitVRLittleEndian))
    outline = read_outline(path)
    assert (outline.Rows, "WindowCenter" in outline) == (97, False)
    assert "WindowCenter" in read_header(path)


def test_an_empty_file_has_no_header(tmp_path):
    (tmp_path / "empty.dcm").touch()
    with pytest.raises(UnreadableImageError, match="not readable"):
        read_header(tmp_path / "empty.dcm")
