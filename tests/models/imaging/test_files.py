import io

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.files import read_dicom, read_picture
from condyle_models.imaging.header import text
from tests.models.imaging.forms import film, in_syntax, read, shades

GREY = shades()


def with_text(character_set, name):
    """A file with exactly these bytes, which pydicom would not write."""
    dataset = film(GREY, SpecificCharacterSet="ISO 2022 IR 100", PatientName="N" * 32)
    dataset.PatientID = "P1"
    encoded = in_syntax(dataset, uid.ExplicitVRLittleEndian)
    encoded = encoded.replace(b"ISO 2022 IR 100 ", character_set.ljust(16))
    return encoded.replace(b"N" * 32, name.ljust(32))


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


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("end", [b"", b"\xff\xd9"])
def test_a_truncated_jpeg_file_fails(tmp_path, mode, end):
    path = tmp_path / "film.jpg"
    Image.fromarray(np.vstack([GREY, np.full((47, 81), 128, np.uint8)])).convert(mode).save(path)
    assert read_picture(path)[-1, -1] == 128
    path.write_bytes(path.read_bytes()[:-200] + end)
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_picture(path)
