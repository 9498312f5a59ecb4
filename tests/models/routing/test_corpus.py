from collections import Counter

import cv2
import numpy as np

from condyle_models.routing.corpus import find_copies, read_specimens


def test_a_film_saved_twice_is_found_once():
    rng = np.random.default_rng(0)
    first, second = (
        cv2.resize(rng.integers(256, size=(30, 30), dtype=np.uint8), (400, 400)) for _ in "12"
    )
    again = cv2.imdecode(cv2.imencode(".jpg", first)[1], cv2.IMREAD_GRAYSCALE)
    assert find_copies([first, second, again]).tolist() == [False, False, True]


def test_the_public_sets_are_labelled_and_the_knee_test_patients_reserved(shared):
    specimens = read_specimens(shared)
    own = Counter(
        (s.source, s.case.label, s.reserved) for s in specimens if s.case.label != "other"
    )
    assert own == {
        ("shoulder-implants", "implant", False): 520,
        ("fracatlas", "knee", False): 397,
        ("unifesp", "knee", True): 43,
    }
    reserved = {s.case.group for s in specimens if s.reserved}
    assert all(s.reserved for s in specimens if s.case.group in reserved)
    assert all(0 <= joint.x <= 1 and 0 <= joint.y <= 1 for s in specimens for joint in s.joints)
