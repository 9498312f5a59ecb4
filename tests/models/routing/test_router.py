"""The shipped router."""

import cv2
import numpy as np
import pytest

from condyle_models.finding import Evidence
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.implant.simulation import draw_shoulder
from condyle_models.knee.simulation import draw_knee
from condyle_models.routing import Router
from condyle_models.routing.distractors import draw_distractor
from condyle_models.routing.router import VIEW_PX, decide, view
from condyle_models.runtime.shelf import Shelf

CHANGES = {
    "plain": lambda film: film,
    "hospital size": lambda film: cv2.resize(film, (3000, 3000 * len(film) // len(film[0]))),
    "turned": np.rot90,
    "upside down": np.flipud,
    "inverted": lambda film: 1 - film,
    "black borders": lambda film: np.pad(film, 300),
    "white borders": lambda film: np.pad(film, ((40, 200), (150, 0)), constant_values=1),
}


@pytest.fixture(scope="module")
def bundle():
    return Shelf.open()["router"]


@pytest.fixture(scope="module")
def route(bundle):
    router = Router(bundle)
    return lambda film: router.route(Radiograph.from_array(np.ascontiguousarray(film)))


@pytest.fixture(scope="module")
def films():
    rng = np.random.default_rng(71)
    return [
        ("implant", draw_shoulder(rng)),
        (None, draw_shoulder(rng, with_implant=False)),
        ("knee", draw_knee(rng).film),
        ("knee", draw_knee(rng, posterior_offset_mm=22, facing="right").film),
    ]


def test_the_shipped_bundle_is_validated_and_small(bundle):
    assert bundle.card.evidence is Evidence.VALIDATED
    assert sum(file.stat().st_size for file in bundle.folder.iterdir()) < 6e6


@pytest.mark.parametrize("change", CHANGES)
def test_simulated_films_are_routed_however_they_are_presented(route, films, change):
    routed = [route(CHANGES[change](film)).pipeline for _, film in films]
    assert routed == [pipeline for pipeline, _ in films]


def test_a_mirrored_film_gets_the_same_scores(route, films):
    for _, film in films:
        assert route(film[:, ::-1]).scores == pytest.approx(route(film).scores, abs=0.005)


def test_two_knees_on_one_film_are_not_routed(route, films):
    knee = films[2][1]
    assert route(np.hstack([knee, knee[:, ::-1]])).pipeline is None


def test_what_is_no_radiograph_is_not_routed(route):
    rng = np.random.default_rng(72)
    pictures = [rng.random((900, 700)), rng.random((40, 1500))]
    pictures += [draw_distractor(rng) for _ in range(40)]
    assert {route(picture).pipeline for picture in pictures} == {None}


def test_real_chest_hip_and_tibia_files_are_not_routed(bundle, shared):
    folder, router = shared / "dicom" / "radiographs", Router(bundle)
    for name in ("RG1_J2KI", "RG2_JPLY", "RG3_JPLY", "gdcm-CR-MONO1-10-chest"):
        assert router.route(Radiograph.read(folder / f"{name}.dcm")).pipeline is None, name


@pytest.mark.parametrize(
    ("scores", "pipeline", "reason"),
    [
        ((0.1, 0.7, 0.2), "knee", "shows a single lateral knee"),
        ((0.69, 0.01, 0.3), None, "does not clearly show a shoulder with an implant"),
        ((0.1, 0.1, 0.8), None, "is neither"),
    ],
)
def test_a_pipeline_needs_the_threshold(scores, pipeline, reason):
    decided = decide(np.array(scores), threshold=0.7)
    assert decided.pipeline == pipeline
    assert reason in decided.reason


@pytest.mark.parametrize("shape", [(32, 32), (1536, 11), (301, 1200)])
def test_any_shape_gives_one_centred_view(shape):
    seen = view(Radiograph(np.random.default_rng(0).random(shape, np.float32)))
    assert seen.shape == (1, VIEW_PX, VIEW_PX)
    assert np.array_equal(seen != 0, np.flip(seen != 0))
    assert seen.any()
