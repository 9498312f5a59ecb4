import io

import numpy as np
import pytest
from PIL import ExifTags, Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from condyle.modality import loading
from condyle.modality.exposure import Examination, photograph
from condyle_models.imaging.kinds import kind_of
from condyle_models.imaging.photograph import Photograph
from tests.support.sites import save

ROWS, COLUMNS = np.mgrid[:128, :160]
COLOURS = np.dstack([2 * ROWS, 200 - COLUMNS, np.full_like(ROWS, 40)]).astype(np.uint8)


def error(path):
    return np.abs(Photograph.read(path).pixels - COLOURS.astype(int)).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_picture_is_turned_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(COLOURS)).save(path := tmp_path / f"turned.{suffix}", exif=exif)
    assert error(path) < 2


@pytest.mark.parametrize("form", ["RGB", "planes", "YBR", "16 bits", "RLE", "JPEG"])
def test_each_dicom_form_keeps_its_colours(tmp_path, form):
    dataset = photograph(COLOURS, Examination())
    if form == "planes":
        dataset.PlanarConfiguration, dataset.PixelData = 1, COLOURS.transpose(2, 0, 1).tobytes()
    elif form == "YBR":
        dataset.set_pixel_data(convert_color_space(COLOURS, "RGB", "YBR_FULL"), "YBR_FULL", 8)
    elif form == "16 bits":
        dataset.set_pixel_data(COLOURS.astype(np.uint16) * 257, "RGB", 16)
    elif form == "RLE":
        dataset.compress(uid.RLELossless)
    elif form == "JPEG":
        Image.fromarray(COLOURS).save(jpeg := io.BytesIO(), "JPEG")
        dataset.PixelData = encapsulate([jpeg.getvalue()])
        dataset.PhotometricInterpretation = "YBR_FULL_422"
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    assert error(save(dataset, tmp_path / "view.dcm")) < 2


@pytest.mark.parametrize("comment", ["SIMULATED", "stem 7"])
def test_a_picture_that_is_sent_keeps_its_colours_and_its_mark(tmp_path, comment):
    Image.fromarray(COLOURS).save(picture := tmp_path / "view.jpg", comment=comment)
    sent = save(loading.load(picture, Examination()), tmp_path / "view.dcm")
    assert error(sent) < 2
    assert Photograph.read(sent).simulated == (comment == "SIMULATED")


def test_a_secondary_capture_is_a_photograph_by_its_modality():
    dataset = photograph(COLOURS, Examination())
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    assert kind_of(dataset) == "photograph"
    dataset.Modality = "OT"
    assert kind_of(dataset) == "radiograph"
