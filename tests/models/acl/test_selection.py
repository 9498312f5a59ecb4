import pytest

from condyle_models.acl.frames import read_series
from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.selection import select, why_not
from tests.models.acl import forms
from tests.models.acl.forms import noise_series

PLAIN = {"ScanOptions": ""}
UNTIMED = PLAIN | {"RepetitionTime": None, "EchoTime": None}


@pytest.fixture
def choose(tmp_path):
    def run(*study, rules=None):
        for number, images in enumerate(study, start=1):
            forms.save(forms.altered(images, SeriesNumber=number), tmp_path)
        return select(read_series(tmp_path.iterdir())[0], rules or SeriesRules())

    return run


def numbers(selection):
    return sorted([c.stack.middle.header.SeriesNumber for c in knee] for knee in selection.knees)


def test_the_plane_comes_from_the_geometry_and_not_the_name(choose):
    planes = (forms.AXIAL, forms.SAGITTAL, forms.CORONAL)
    selection = choose(*(noise_series(cosines=c, SeriesDescription="CORONAL") for c in planes))

    assert numbers(selection) == [[2]]
    assert {reason for _, reason in selection.passed_over} == {
        "it is axial, not sagittal",
        "it is coronal, not sagittal",
    }


@pytest.mark.parametrize(
    ("tags", "name"),
    [
        ({}, "fat-suppressed PD"),
        ({"SeriesDescription": "T1 copied from another protocol"}, "fat-suppressed PD"),
        (PLAIN | {"SeriesDescription": "pd_tse_fs_sag"}, "fat-suppressed PD"),
        (PLAIN | {"SeriesDescription": "T2W_SPAIR", "EchoTime": 80}, "fat-suppressed T2"),
        (PLAIN | {"SeriesDescription": "Sag PD FSE"}, "PD"),
        (PLAIN | {"InversionTime": 160}, "STIR"),
        (PLAIN | {"RepetitionTime": 25, "EchoTime": 7.5}, "gradient echo"),
        ({"SeriesDescription": "pd_space_sag", "RepetitionTime": 900}, "fat-suppressed PD or T2"),
        (UNTIMED | {"SeriesDescription": "Sag T2"}, "PD or T2"),
        (UNTIMED, "unknown weighting"),
    ],
)
def test_sequences_are_known_by_timing_and_then_by_name(choose, tags, name):
    assert choose(noise_series(**tags)).knees[0][0].sequence.name == name


@pytest.mark.parametrize(
    ("images", "reason"),
    [
        (noise_series(RepetitionTime=600, EchoTime=11), "T1-weighted"),
        (
            noise_series(RepetitionTime=12, EchoTime=5, SeriesDescription="t1_vibe_we"),
            "T1-weighted",
        ),
        (noise_series(InversionTime=2500), "darkens fluid"),
        (noise_series(SeriesDescription="3-Plane Loc"), "localiser"),
        (noise_series(SeriesDescription="Sag T2map"), "a map"),
        (noise_series(3), "3 of the 8 slices"),
        (noise_series(step_mm=8), "8.0 mm apart"),
        (noise_series(PixelSpacing=[2, 2]), "pixels are over 1.2 mm"),
        (noise_series(PixelSpacing=[0.1, 0.1]), "field of view"),
        (noise_series(PixelSpacing=[1, 0.001]), "pixels wide"),
        (noise_series(cosines=(-0.6, 0.8, 0, 0, 0, -1), step_mm=0), "37° from sagittal"),
        (noise_series(ImagePositionPatient=None), "no anatomical MR slices"),
    ],
)
def test_a_series_that_cannot_be_graded_is_passed_over_with_the_reason(choose, images, reason):
    selection = choose(images)
    assert not selection.knees
    assert reason in selection.passed_over[0][1]


WHOLE = noise_series(22)


@pytest.mark.parametrize(
    ("worse", "cause"),
    [
        (noise_series(9), "covers only part"),
        (noise_series(22, **PLAIN), "ranks lower"),
        (noise_series(18, step_mm=4), "thicker"),
        (noise_series(22, ImageType=["DERIVED", "PRIMARY", "MPR"]), "reformat"),
        ([s for i, s in enumerate(noise_series(22)) if i != 5], "missing"),
    ],
)
def test_the_best_series_of_a_knee_is_chosen(choose, worse, cause):
    selection = choose(WHOLE, worse)
    ((best, other),) = selection.knees

    assert numbers(selection) == [[1, 2]]
    assert why_not(other, best).startswith("series 1 (fat-suppressed PD) was chosen")
    assert cause in why_not(other, best)


def test_a_repeat_replaces_the_first_try(choose):
    assert numbers(choose(noise_series(), noise_series())) == [[2, 1]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"Laterality": "L"}, {"Laterality": "R"}),
        ({"x_mm": -70}, {"x_mm": 70}),
        ({"SeriesDescription": "LT Sag PD"}, {"SeriesDescription": "RT Sag PD"}),
        ({}, {"FrameOfReferenceUID": "1.2.4"}),
    ],
)
def test_each_of_two_knees_gets_its_own_series(choose, one, other):
    assert numbers(choose(noise_series(**one), noise_series(**other))) == [[1], [2]]


def test_a_site_can_replace_the_rules(choose):
    rules = SeriesRules.model_validate({"sequences": [{"name": "ours", "rank": 1, "words": "acl"}]})
    study = noise_series(SeriesDescription="Oblique ACL"), noise_series()
    assert numbers(choose(*study, rules=rules)) == [[1]]
