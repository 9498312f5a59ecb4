import numpy as np
import pytest

from condyle_models.knee.examination import frames_long_bone, orders_long_bone
from condyle_models.knee.geometry import Pose


@pytest.mark.parametrize(
    "order", ["XR FEMUR LT", "Tib/Fib 2 views", "Unterschenkel re", "RX de perna", "Fémur gauche"]
)
def test_orders_for_a_long_bone(order):
    assert orders_long_bone(order)


@pytest.mark.parametrize(
    "order", ["", "SPINE", "XR KNEE", "Femur and knee\nLAT", "Genou fémoro-tibial", "Lower limb"]
)
def test_other_orders_leave_it_to_the_pixels(order):
    assert not orders_long_bone(order)


@pytest.mark.parametrize(("row", "long_bone"), [(60, True), (215, False), (370, True)])
def test_a_knee_at_the_end_of_a_long_film(row, long_bone):
    pose = Pose.of(np.array([100.0, row]), 1, np.array([0.0, 1.0]), mirrored=False)
    assert frames_long_bone((430, 200), pose, flexion=0.1) == long_bone
