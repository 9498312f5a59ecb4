"""The shipped model, on films that the simulator draws."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from condyle_models.finding import Status
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee import PIPELINE, picture
from condyle_models.knee.options import KneeOptions
from condyle_models.knee.simulation import draw_knee
from condyle_models.runtime.network import Compute
from condyle_models.runtime.shelf import Shelf


@pytest.fixture(scope="module")
def shelf():
    return Shelf.open(compute=Compute(threads=1))


@pytest.fixture(scope="module")
def judge(shelf):
    return PIPELINE.load(shelf, KneeOptions())


@pytest.fixture(scope="module")
def good():
    return draw_knee(np.random.default_rng(1), posterior_offset_mm=1, distal_offset_mm=1)


@pytest.fixture(scope="module")
def rotated():
    return draw_knee(np.random.default_rng(2), posterior_offset_mm=16, distal_offset_mm=2)


def film(knee, pixels=None):
    return Radiograph.from_array(knee.film if pixels is None else pixels, knee.mm_per_px)


@pytest.mark.parametrize(
    ("posterior", "distal", "facing", "label", "faults"),
    [
        (0, 0, "left", "accept", None),
        (2, 2, "right", "accept", None),
        (6.5, 1, "left", "borderline", "rotation"),
        (14, 2, "right", "reject", "rotation"),
        (2, 12, "left", "reject", "tilt"),
        (28, 0, "right", "reject", "rotation"),
    ],
)
def test_measures_and_judges(judge, posterior, distal, facing, label, faults):
    rng = np.random.default_rng(3)
    knee = draw_knee(rng, posterior_offset_mm=posterior, distal_offset_mm=distal, facing=facing)
    finding = judge.analyze(film(knee)).finding
    assert (finding.pipeline, finding.label) == ("knee", label)
    assert (finding.attributes["facing"], finding.attributes.get("faults")) == (facing, faults)
    assert finding.measurements["posterior_offset_mm"] == pytest.approx(posterior, abs=1.5)
    assert finding.measurements["distal_offset_mm"] == pytest.approx(distal, abs=1.5)


def test_a_mirrored_film_gives_the_same_result_and_the_other_facing(judge, rotated):
    plain, mirrored = (
        judge.analyze(film(rotated, p)).finding for p in (None, rotated.film[:, ::-1])
    )
    assert (plain.attributes["facing"], mirrored.attributes["facing"]) == ("left", "right")
    assert mirrored.measurements == pytest.approx(plain.measurements, abs=0.11)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_film_gives_the_same_verdict(judge, good, rotated, turns):
    labels = [
        judge.analyze(film(k, np.rot90(k.film, turns))).finding.label for k in (good, rotated)
    ]
    assert labels == ["accept", "reject"]


def test_a_large_film_with_wide_borders(judge, rotated):
    large = np.pad(cv2.resize(rotated.film, None, fx=3, fy=3), 650)
    finding = judge.analyze(Radiograph.from_array(large, rotated.mm_per_px / 3)).finding
    assert finding.measurements["posterior_offset_mm"] == pytest.approx(16, abs=1.5)


@pytest.mark.parametrize("mm_per_px", [None, 0.1, 1.0])
def test_a_missing_or_incredible_pixel_size_is_estimated(judge, rotated, mm_per_px):
    finding = judge.analyze(replace(film(rotated), mm_per_px=mm_per_px)).finding
    assert finding.attributes["scale"] == "estimated"
    assert finding.measurements["posterior_offset_mm"] == pytest.approx(16, abs=3)


def test_a_sites_limits_apply(shelf, rotated):
    lenient = PIPELINE.load(shelf, KneeOptions(accept_up_to_mm=22, reject_from_mm=30))
    assert lenient.analyze(film(rotated)).finding.label == "accept"


def test_the_key_image_draws_two_outlines(judge, rotated):
    drawn = judge.analyze(film(rotated)).picture().astype(int)
    assert drawn.shape == (picture.SIDE_PX, picture.SIDE_PX, 3)
    warmth = drawn[..., 0] - drawn[..., 2]
    # The knee faces left, so the condyle further back, in orange, lies to the right.
    assert np.nonzero(warmth > 150)[1].mean() > np.nonzero(warmth < -150)[1].mean() + 30


def test_a_cut_off_joint_is_rejected_though_its_condyles_are_superimposed(judge, good):
    last_row = round(good.pose.centre_px[1] + 15 * good.pose.px_per_mm)
    finding = judge.analyze(film(good, good.film[:last_row])).finding
    assert (finding.label, finding.attributes["faults"]) == ("reject", "joint cut off")


def test_abstains_on_metal(judge, good):
    pixels = good.film * 0.75
    ends = good.pose.to_pixels(np.array([[-18, -12], [16, 6]])).astype(int).tolist()
    cv2.line(pixels, *ends, 1.0, round(7 * good.pose.px_per_mm))
    finding = judge.analyze(film(good, pixels)).finding
    assert (finding.status, finding.reason) == (Status.ABSTAINED, "metal over the condyles")


def test_abstains_on_two_views(judge, good, rotated):
    finding = judge.analyze(film(good, np.hstack([good.film, rotated.film[:, ::-1]]))).finding
    assert (finding.status, finding.reason) == (Status.ABSTAINED, "two views on one film")


def test_abstains_on_a_child(judge, good):
    child, adult = (judge.analyze(replace(film(good), age_years=age)).finding for age in (11, 18))
    assert (child.status, adult.label) == (Status.ABSTAINED, "accept")
    assert "child" in child.reason


def test_a_femur_examination_gets_no_verdict(judge, good):
    finding = judge.analyze(replace(film(good), order="XR FEMUR LEFT")).finding
    assert (finding.status, finding.pipeline) == (Status.NOT_APPLICABLE, None)


@pytest.mark.parametrize("shape", [(600, 500), (32, 32), (40, 1500)])
def test_noise_gets_no_verdict(judge, shape):
    noise = np.random.default_rng(0).random(shape)
    assert judge.analyze(Radiograph.from_array(noise)).finding.label is None
