import numpy as np
import pytest
from highdicom.legacy import LegacyConvertedEnhancedMRImage
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from condyle_models.acl.intensity import network_input
from condyle_models.acl.phantom.study import SAGITTAL_T1, draw_study
from condyle_models.acl.volume import Volume
from tests.models.acl import forms

SERIES = forms.noise_series(6, shape=(20, 28))
PIXELS = np.stack([image.pixel_array for image in SERIES])


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(
    order=st.permutations(range(len(SERIES))),
    multi_frame=st.booleans(),
    syntax=st.sampled_from(forms.LOSSLESS),
    quarters=st.integers(0, 3),
    mirrored=st.booleans(),
)
def test_order_form_encoding_and_way_up_leave_the_volume_as_it_was(
    tmp_path_factory, order, multi_frame, syntax, quarters, mirrored
):
    images = forms.turned([SERIES[index] for index in order], quarters, mirrored)
    for number, image in enumerate(images):
        image.InstanceNumber = number
    images = forms.encoded(forms.enhanced(images) if multi_frame else images, syntax)

    stack = forms.stack_of(images, tmp_path_factory.mktemp("series"))

    np.testing.assert_array_equal(forms.pixels_of(stack), PIXELS)
    np.testing.assert_allclose(stack.positions_mm, 3.0 * np.arange(len(SERIES)), atol=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_another_librarys_multi_frame_conversion_gives_the_same_volume(tmp_path):
    images = draw_study(np.random.default_rng(0), plans=[SAGITTAL_T1])
    converted = LegacyConvertedEnhancedMRImage(images, uid.generate_uid(), 9, uid.generate_uid(), 1)

    single = forms.stack_of(images, tmp_path / "single")
    multiple = forms.stack_of([converted], tmp_path / "multiple")

    np.testing.assert_array_equal(forms.pixels_of(multiple), forms.pixels_of(single))
    assert (multiple.middle.echo_ms, multiple.side) == (11, "right")


@pytest.mark.parametrize(
    ("paint", "tags"),
    [
        (lambda p: 4095 - p, {"photometric": "MONOCHROME1"}),
        (lambda p: 4095 - p, {"PresentationLUTShape": "INVERSE"}),
        (lambda p: 4095 - p, {"photometric": "MONOCHROME1", "PresentationLUTShape": "INVERSE"}),
        (lambda p: 4095 - p, {"RescaleSlope": -2, "RescaleIntercept": 0}),
        (lambda p: p.astype(np.int16) - 2000, {}),
        (lambda p: p * 8, {"RescaleSlope": 0.5, "RescaleIntercept": -1024}),
        (lambda p: p, {"WindowCenter": [10, 900], "WindowWidth": [20, 100]}),
    ],
)
def test_polarity_sign_rescale_and_windows_do_not_reach_the_networks(tmp_path, paint, tags):
    pixels = forms.pixels_of(forms.stack_of(forms.repainted(SERIES, paint, **tags), tmp_path))
    np.testing.assert_allclose(network_input(pixels), network_input(PIXELS), atol=1e-5)


@pytest.mark.parametrize("form", [list, forms.enhanced])
def test_each_slice_is_rescaled_by_its_own_slope(tmp_path, form):
    images = [
        forms.repainted([image], lambda p, k=k: p * k, RescaleSlope=1 / k, RescaleIntercept=0)[0]
        for image, k in zip(SERIES, (1, 2, 4, 8, 2, 1), strict=True)
    ]
    np.testing.assert_array_equal(forms.pixels_of(forms.stack_of(form(images), tmp_path)), PIXELS)


def test_oblong_pixels_become_square(tmp_path):
    stack = forms.stack_of(forms.altered(SERIES, PixelSpacing=[1.0, 0.5]), tmp_path)
    volume = Volume.from_stack(stack)
    assert (volume.pixel_mm, volume.section(0).shape) == (0.5, (40, 28))
