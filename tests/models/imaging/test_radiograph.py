import numpy as np
import pytest
from pydicom import uid

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.radiograph import Radiograph
from tests.models.imaging.forms import any_lossless_form, film, look_up_table, read, shades

GREY = shades()
PLAIN = read(film(GREY)).pixels
each = pytest.mark.parametrize


def assert_plain(source):
    np.testing.assert_array_equal(read(source).pixels, PLAIN)


@each("seeds", np.arange(300).reshape(3, -1), ids=["0", "100", "200"])
def test_any_lossless_form_gives_identical_model_input(seeds):
    for seed in seeds:
        form = any_lossless_form(np.random.default_rng(seed), GREY)
        assert np.array_equal(read(form).pixels, PLAIN), f"seed {seed}"


def test_a_film_that_is_shrunk_differs_by_rounding_at_most():
    large = shades(shape=(3100, 300))
    plain = read(film(large)).pixels
    for seed in range(4):
        form = any_lossless_form(np.random.default_rng(seed), large)
        np.testing.assert_allclose(read(form).pixels, plain, atol=1e-6)


def test_a_voi_lut_counts_only_for_its_direction():
    curve = 65535 * np.linspace(0, 1, 256) ** 2
    assert_plain(film(GREY, VOILUTSequence=look_up_table(curve)))
    assert_plain(film(255 - GREY, VOILUTSequence=look_up_table(curve[::-1])))
    assert_plain(film(GREY, VOILUTSequence=[]))


def test_a_modality_lut_is_applied():
    shuffled = np.random.default_rng(0).permutation(256).astype(np.uint8)
    assert_plain(film(shuffled[GREY], ModalityLUTSequence=look_up_table(np.argsort(shuffled))))


def test_a_corrupt_look_up_table_fails_with_its_cause():
    table = look_up_table(range(256))
    table[0].LUTData = b"\0\0"
    with pytest.raises(UnreadableImageError, match="look-up table"):
        read(film(GREY, ModalityLUTSequence=table))


@each("planar", [0, 1])
def test_grey_stored_as_rgb_secondary_capture(planar):
    dataset = film(np.dstack([GREY] * 3), "RGB", SOPClassUID=uid.SecondaryCaptureImageStorage)
    if planar:
        dataset.PlanarConfiguration, dataset.PixelData = 1, GREY.tobytes() * 3
    assert_plain(dataset)


def test_grey_stored_through_a_palette():
    dataset = film(255 - GREY, "PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        entries = np.arange(255, -1, -1, dtype="<i2").astype("<u2") * 257
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", entries.tobytes())
    assert_plain(dataset)


@each("shade", [0, 255, 4095])
def test_wide_blank_borders_are_cut_off(shade):
    framed = np.pad(GREY.astype(np.uint16), ((150, 31), (7, 200)), constant_values=shade)
    np.testing.assert_allclose(read(film(framed)).pixels, PLAIN, atol=1e-6)


@each(
    ("attributes", "mm_per_px", "calibrated"),
    [
        ({}, None, False),
        ({"ImagerPixelSpacing": [0.2, 0.2]}, 0.2, False),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.2, 0.2]}, 0.2, False),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]}, 0.18, True),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0, 0]}, 0.2, False),
        ({"PixelSpacing": [1e300, 1e300]}, None, False),
        ({"PixelSpacing": ""}, None, False),
    ],
)
def test_a_size_says_where_it_holds(attributes, mm_per_px, calibrated):
    found = read(film(GREY, **attributes))
    assert (found.mm_per_px, found.calibrated) == (mm_per_px, calibrated)


@each("attributes", [{"PixelSpacing": [0.2, 0.4]}, {"PixelAspectRatio": [1, 2]}])
def test_oblong_pixels_become_square(attributes):
    assert read(film(GREY, **attributes)).pixels.shape == (97, 162)


@each(
    ("attributes", "side"),
    [
        ({"ImageLaterality": "L"}, "left"),
        ({"Laterality": "R"}, "right"),
        ({"ImageLaterality": "R", "Laterality": "R"}, "right"),
        ({"ImageLaterality": "L", "Laterality": "R"}, None),
        ({"ImageLaterality": "B", "Laterality": "R"}, None),
        ({"ViewPosition": "LL"}, None),
        ({"ViewPosition": "RL", "PatientOrientation": ["L", "F"]}, None),
    ],
)
def test_the_side_is_only_what_the_laterality_tags_agree_on(attributes, side):
    assert read(film(GREY, **attributes)).side == side


def test_constant_pixels_fail():
    blank = np.full((512, 512), 77, np.uint8)
    with pytest.raises(UnreadableImageError, match="same value"):
        read(film(blank))
    blank[5, 5] = 0
    with pytest.raises(UnreadableImageError, match="same value"):
        read(film(blank))


def test_the_lossless_forms_of_a_real_film_are_identical_and_the_lossy_ones_close(shared):
    files = (shared / "dicom" / "radiographs").glob("RG3_*.dcm")
    films = {path.stem[4:]: Radiograph.read(path).pixels for path in files}
    for form in ("JLSL", "JPLL", "RLE"):
        np.testing.assert_array_equal(films[form], films["J2KR"])
    for form in ("J2KI", "JLSN", "JPLY"):
        assert abs(films[form].mean() - films["J2KR"].mean()) < 0.02
