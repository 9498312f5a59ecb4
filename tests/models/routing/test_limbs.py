import cv2
import numpy as np
import pytest

from condyle_models.routing.limbs import find_limbs, straighten

KNEE_PX = (150.0, 150.0)


@pytest.fixture(params=[0, 180], ids=["shin right", "shin left"])
def shin_deg(request):
    return request.param


@pytest.fixture
def flexed(shin_deg):
    film = np.zeros((300, 300), np.float32)
    for end in ((150, 0), (0 if shin_deg else 300, 150)):
        cv2.line(film, (150, 150), end, 1, 5)
    return cv2.GaussianBlur(film, (0, 0), 6)


def test_the_thigh_and_shin_are_found(flexed, shin_deg):
    assert find_limbs(flexed, KNEE_PX) == pytest.approx((270, shin_deg), abs=3)


def test_straightening_swings_the_shin_alone(flexed, shin_deg):
    straighter = straighten(flexed, KNEE_PX, flexion_deg=30)
    assert find_limbs(straighter, KNEE_PX) == pytest.approx((270, 120 if shin_deg else 60), abs=3)


def test_a_knee_is_never_bent_further(flexed):
    assert straighten(flexed, KNEE_PX, flexion_deg=110) is flexed
