from pathlib import Path

import numpy as np
import pytest

from condyle_models.implant.simulation import draw_shoulder
from condyle_models.routing.corpus import Joint, Specimen
from condyle_models.routing.lessons import Subject, Syllabus
from condyle_models.routing.router import VIEW_PX
from condyle_models.routing.simulations import draw_knees
from condyle_models.training.table import Case


def subject(film, label, *joints, croppable=False):
    specimen = Specimen(Case(Path(), label, "1", {}), "drawn", label, joints, 260, croppable)
    return Subject(specimen, (film * 255).astype(np.uint8))


@pytest.fixture(scope="module")
def syllabus():
    rng = np.random.default_rng(0)
    knees = draw_knees(rng, 1)
    native = draw_shoulder(rng, with_implant=False, size_px=256)
    kinds = ("shoulder", "hip", "elbow", "frontal_knee")
    subjects = [
        subject(draw_shoulder(rng, size_px=256), "implant"),
        subject(knees[0], "knee", Joint("lateral_knee", 0.5, 0.5)),
        subject(np.hstack(knees * 2), "other", Joint("lateral_knee", 0.75, 0.5)),
        *(subject(native, "other", Joint(kind, 0.5, 0.3, 100), croppable=True) for kind in kinds),
    ]
    return Syllabus(subjects, knees, mr_slices=[native])


def test_a_batch_holds_every_label_and_no_blank_view(syllabus):
    views, labels = syllabus.draw(np.random.default_rng(1), 200)
    assert views.shape == (200, 1, VIEW_PX, VIEW_PX)
    assert views.std(axis=(1, 2, 3)).min() > 0.05
    assert np.bincount(labels).min() >= 40


def test_a_seed_fixes_the_batch(syllabus):
    first, again, other = (syllabus.draw(np.random.default_rng(seed), 30)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_half_of_a_film_keeps_its_joint_in_place():
    film = np.zeros((100, 200))
    film[30, 160] = 1
    both = subject(film, "other")
    half = Subject(both.specimen, both.grey, Joint("lateral_knee", 0.8, 0.3)).alone()
    x, y = half.joint_px
    assert half.grey[round(y), round(x)] == 255
    assert half.px_per_mm == pytest.approx(both.px_per_mm)
