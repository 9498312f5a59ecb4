import numpy as np
import pytest

from condyle_models.acl.phantom.ligament import draw_ligament

FOOTPRINTS_MM = ((0, 18, 0), (0, -18, 0))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("grade", "least", "most"), [("normal", 0.9, 1.1), ("partial", 0.2, 0.75), ("complete", 0, 0)]
)
def test_the_narrowest_section_follows_the_grade(grade, least, most, seed):
    ligament = draw_ligament(np.random.default_rng(seed), FOOTPRINTS_MM, grade)
    found = ligament.section(np.mgrid[-10:10:0.4, -13:13:1, -14:14:0.4].astype(np.float32))

    remaining = found.fibres.sum(axis=(0, 2)) / found.course.sum(axis=(0, 2))

    assert least <= remaining.min() <= most
    assert found.oedema.any() == (grade != "normal")
