from dataclasses import replace

import numpy as np
import pytest

from condyle_models.acl.phantom.study import CORONAL_T2, LOCALISER, SAGITTAL_T1, draw_study
from tests.models.acl import forms


def test_a_seed_fixes_the_pixels_but_never_the_uids():
    first, second = (draw_study(np.random.default_rng(0), plans=[LOCALISER])[0] for _ in range(2))

    assert first.PixelData == second.PixelData
    assert first.StudyInstanceUID != second.StudyInstanceUID
    assert first.QualityControlSubject == "YES"
    assert "simulated" in first.StudyDescription


@pytest.mark.parametrize(("side", "sign"), [("left", 1), ("right", -1)])
def test_the_planes_cross_in_the_knee_on_its_own_side(tmp_path, side, sign):
    plans = [replace(plan, slices=1) for plan in (SAGITTAL_T1, CORONAL_T2, LOCALISER)]
    images = draw_study(np.random.default_rng(0), side=side, plans=plans)
    stacks = [forms.stack_of([image], tmp_path) for image in images]

    assert [stack.plane for stack in stacks] == ["sagittal", "coronal", "axial"]
    for stack in stacks:
        assert stack.middle.centre_mm == pytest.approx((sign * 70, 0, 0), abs=0.01)
