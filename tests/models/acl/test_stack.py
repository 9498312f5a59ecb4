import numpy as np
import pytest
from pydicom import uid

from tests.models.acl import forms

SERIES = forms.noise_series(12)
PIXELS = np.stack([image.pixel_array for image in SERIES])
IN_SERIES = {"SeriesInstanceUID": SERIES[0].SeriesInstanceUID}


def blank(images, **tags):
    return forms.repainted(images, np.zeros_like, **tags)


INTRUDERS = {
    "another plane or size": forms.noise_series(3, cosines=forms.AXIAL, **IN_SERIES),
    "localiser": blank(SERIES[:1], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]),
    "not an MR image": forms.altered(SERIES[:1], SOPClassUID=uid.RawDataStorage, PixelData=None),
    "without geometry": blank(SERIES[:1], ImagePositionPatient=None),
    "derived map or projection": blank(SERIES, ImageType=["ORIGINAL", "PRIMARY", "P"]),
    "another echo or contrast": blank(SERIES, EchoTime=12),
    "repeated position": blank(SERIES, AcquisitionNumber=2),
}


@pytest.mark.parametrize("reason", INTRUDERS)
def test_one_parallel_stack_is_kept_and_the_rest_is_recorded(tmp_path, reason):
    stack = forms.stack_of(INTRUDERS[reason] + SERIES, tmp_path)

    np.testing.assert_array_equal(forms.pixels_of(stack), PIXELS)
    assert stack.left_out == {reason: len(INTRUDERS[reason])}
    assert stack.hole_mm is None


def test_two_echoes_in_one_enhanced_object_are_told_apart(tmp_path):
    stack = forms.stack_of(forms.enhanced(blank(SERIES, EchoTime=12) + SERIES), tmp_path)
    np.testing.assert_array_equal(forms.pixels_of(stack), PIXELS)


def test_a_whole_echo_is_preferred_to_a_longer_one_with_a_slice_missing(tmp_path):
    stack = forms.stack_of(SERIES + blank(SERIES[:5] + SERIES[6:], EchoTime=90), tmp_path)
    np.testing.assert_array_equal(forms.pixels_of(stack), PIXELS)


def test_interleaved_acquisitions_make_one_stack(tmp_path):
    images = [i for n in (0, 1) for i in forms.altered(SERIES[n::2], AcquisitionNumber=n + 1)]
    np.testing.assert_array_equal(forms.pixels_of(forms.stack_of(images, tmp_path)), PIXELS)


@pytest.mark.parametrize("step_mm", [0.55, 3.33])
def test_gaps_that_differ_by_rounding_are_no_hole(tmp_path, step_mm):
    images = forms.noise_series(12, step_mm=step_mm, cosines=(0.2, 0.9798, 0, 0, 0, -1))
    for index, image in enumerate(images):
        position = index * step_mm * np.array([0.9798, -0.2, 0])
        image.ImagePositionPatient = position.round(1).tolist()

    stack = forms.stack_of(images, tmp_path)

    assert (len(stack.frames), stack.hole_mm) == (12, None)


@pytest.mark.parametrize("missing", [{1}, {6}, {10}, {2, 4, 6, 8}])
def test_a_missing_slice_is_a_hole(tmp_path, missing):
    stack = forms.stack_of([s for i, s in enumerate(SERIES) if i not in missing], tmp_path)
    assert (stack.step_mm, stack.hole_mm) == (3, 6)


def test_the_header_reveals_that_every_second_slice_is_missing(tmp_path):
    assert forms.stack_of(forms.altered(SERIES[::2], SpacingBetweenSlices=3), tmp_path).hole_mm == 6


def test_a_gap_written_as_the_spacing_is_no_hole(tmp_path):
    assert forms.stack_of(forms.altered(SERIES, SpacingBetweenSlices=0.3), tmp_path).hole_mm is None


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageOrientationPatient": [0, 0, 0, 0, 0, 0]},
        {"ImageOrientationPatient": [0, 1, 0, 0, 1, 0]},
        {"ImagePositionPatient": [1, 2]},
        {"PixelSpacing": [0, 0]},
        {"PixelSpacing": None},
    ],
)
def test_unusable_geometry_gives_no_stack(tmp_path, tags):
    assert forms.stack_of(forms.altered(SERIES, **tags), tmp_path) is None


@pytest.mark.parametrize(
    ("images", "side"),
    [
        (SERIES, None),
        (forms.altered(SERIES, Laterality="L"), "left"),
        (forms.enhanced(forms.altered(SERIES, Laterality="R")), "right"),
        (forms.enhanced(SERIES), None),
        (forms.altered(SERIES, Laterality="L", ImageLaterality="R"), None),
        (
            forms.altered(SERIES[:6], Laterality="L") + forms.altered(SERIES[6:], Laterality="R"),
            None,
        ),
        (forms.altered(SERIES, ViewPosition="LL", SeriesDescription="left"), None),
    ],
)
def test_the_side_is_stated_only_where_the_laterality_tags_agree(tmp_path, images, side):
    assert forms.stack_of(images, tmp_path).side == side
