"""The shipped models, on forms of one film that must not change what they say."""

import numpy as np
import pytest
from pydicom import uid

from condyle.settings import Settings
from condyle.shelf import open_shelf
from condyle_models.analyzer import Analyzer
from condyle_models.implant.simulation import COMMON_DESIGN, draw_shoulder
from condyle_models.knee.simulation import draw_knee
from tests.models.imaging.forms import any_lossless_form, film, in_syntax

SPACING = {"ImagerPixelSpacing": [0.3, 0.3]}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    analyzer = Analyzer(open_shelf(Settings.given(data_dir=folder, test_mode=True)))

    def finding_of(source):
        if not isinstance(source, bytes):
            source = in_syntax(source, uid.ExplicitVRLittleEndian)
        (folder / "film.dcm").write_bytes(source)
        return analyzer.analyze_film(folder / "film.dcm").finding

    return finding_of


def eight_bits(pixels):
    return np.rint(255 * pixels.clip(0, 1)).astype(np.uint8)


@pytest.fixture(scope="module")
def knee():
    drawn = draw_knee(np.random.default_rng(2), posterior_offset_mm=16, distal_offset_mm=2)
    return eight_bits(drawn.film)


@pytest.fixture(scope="module", params=["reject", "Depuy"])
def case(request, knee):
    shoulder = eight_bits(draw_shoulder(np.random.default_rng(6), design=COMMON_DESIGN))
    return request.param, knee if request.param == "reject" else shoulder


def test_a_lossless_form_gives_the_same_finding(judge, case):
    label, values = case
    plain = judge(film(values, **SPACING))
    assert plain.label == label
    for seed in range(4):
        assert judge(any_lossless_form(np.random.default_rng(seed), values, **SPACING)) == plain


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_film_gives_the_same_answer(judge, case, turns):
    """A drawn implant is of no maker, and so close to being unfamiliar: its top score counts."""
    label, values = case
    found = judge(film(np.rot90(values, turns), **SPACING))
    assert (max(found.scores, key=found.scores.get) if label == "Depuy" else found.label) == label


@pytest.mark.parametrize(("shade", "noise"), [(0, 0), (255, 0), (235, 1), (10, 2)])
def test_wide_collimation_borders_give_the_same_label(judge, case, shade, noise):
    label, values = case
    size = np.add(values.shape, (700, 900))
    framed = eight_bits(np.random.default_rng(0).normal(shade, noise, size) / 255)
    framed[300:-400, 600:-300] = values
    assert judge(film(framed, **SPACING)).label == label


@pytest.mark.parametrize("part", ["", "KNIE", "SPINE"])
def test_the_pixels_decide_whatever_the_body_part_says(judge, case, part):
    label, values = case
    assert judge(film(values, BodyPartExamined=part, **SPACING)).label == label


def test_sizes_without_a_spacing_are_marked_as_estimated(judge, knee):
    assert judge(film(knee)).attributes["scale"] == "estimated"
    assert judge(film(knee, **SPACING)).attributes["scale"] == "detector"


@pytest.mark.parametrize("order", ["XR FEMUR LEFT", "Tibia and fibula"])
def test_a_long_bone_examination_gets_no_positioning_verdict(judge, knee, order):
    assert judge(film(knee, StudyDescription=order, **SPACING)).label is None


def test_a_truncated_or_blank_film_is_failed(judge, knee):
    cut = in_syntax(film(knee), uid.JPEGLosslessSV1, lambda data: data[: len(data) * 9 // 10])
    assert (judge(cut).status, judge(cut).reason) == ("failed", "the compressed image is truncated")
    assert judge(film(np.zeros_like(knee))).status == "failed"
