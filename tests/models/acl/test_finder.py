from dataclasses import replace

import numpy as np
import pytest

from condyle_models.acl.phantom.contrast import Weighting
from condyle_models.acl.phantom.parametric import parametric_knee
from condyle_models.acl.phantom.scan import SAGITTAL, Plane, draw_patient, draw_protocol, scan
from condyle_models.acl.training.phantom_exams import phantom_volume


@pytest.fixture(scope="module")
def knee():
    return parametric_knee(np.random.default_rng(3))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_the_point_is_on_the_ligament_of_a_bare_slice_any_way_up(finder, knee, quarters, mirrored):
    rng = np.random.default_rng(quarters)
    patient = draw_patient(rng, knee, "normal", variety=0.5)
    plane = Plane(np.array([1.5, 18, -20]), SAGITTAL, 220, 0.65, 3)
    section = scan(rng, patient, draw_protocol(rng, Weighting.PD, variety=0.5), plane)
    pixels, ligament = (
        np.rot90(array[:190, ::-1] if mirrored else array[:190], quarters)
        for array in (section.pixels, section.ligament)
    )

    spot = finder.point(pixels)

    assert ligament[int(spot.row), int(spot.column)] > 0.5


@pytest.mark.parametrize("lateral_mm", [-32, 0, 32])
def test_the_ligament_is_found_wherever_it_lies_in_the_stack(finder, knee, lateral_mm):
    middle_mm = np.array([lateral_mm, 25, -20])
    volume = phantom_volume(np.random.default_rng(4), knee, "complete", middle_mm, 180)

    ligament = finder.search(volume).ligament

    assert ligament.position_mm == pytest.approx(1.5, abs=3)
    place_mm = np.multiply((ligament.spot.row, ligament.spot.column), volume.pixel_mm)
    assert place_mm == pytest.approx((90 - 25, 90 + 20), abs=6)


def test_a_centred_knee_is_found_from_a_few_slices(finder, knee):
    volume = phantom_volume(np.random.default_rng(5), knee, "normal", np.zeros(3), 160)
    read = set()

    finder.search(replace(volume, section=lambda i: read.add(i) or volume.section(i)))

    assert len(read) <= 8 < len(volume) / 2
