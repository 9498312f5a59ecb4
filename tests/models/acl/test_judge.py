import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pydicom import uid

from condyle_models.acl import PIPELINE
from condyle_models.acl.phantom.other_parts import head, spine
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study
from condyle_models.analyzer import NOT_GRADED, Analyzer
from condyle_models.finding import Evidence, Status
from condyle_models.pipeline import Urgency
from condyle_models.runtime.shelf import Shelf
from tests.models.acl import forms


@pytest.fixture(scope="module")
def analyzer(shelf):
    return Analyzer(shelf)


@pytest.fixture
def analyze(analyzer, tmp_path_factory):
    def run(images):
        (analysis,) = analyzer.analyze_study(forms.save(images, tmp_path_factory.mktemp("study")))
        return analysis

    return run


def has_box(picture):
    below_caption = picture[40:].astype(int)
    return bool((below_caption[..., 0] != below_caption[..., 2]).any())


def test_a_shuffled_study_gives_one_grade_and_a_reason_for_each_other_series(analyzer, tmp_path):
    rng = np.random.default_rng(0)
    images = draw_study(rng, grade="complete", side="left")
    files = forms.save([images[i] for i in rng.permutation(len(images))], tmp_path)

    graded, *others = analyzer.analyze_study(files)

    assert (graded.finding.pipeline, graded.finding.label, graded.side) == (
        "acl",
        "complete",
        "left",
    )
    assert graded.finding.attributes["series_number"] == "3"
    slices = list(analyzer.slices("acl", graded.sources))
    assert len(graded.sources) == len(slices) == SAGITTAL_PD.slices
    assert abs(graded.key_slice - 12) <= 1
    assert has_box(graded.picture())
    assert {(a.finding.pipeline, a.finding.status) for a in others} == {(None, "not_applicable")}
    assert sorted(a.finding.reason for a in others) == [
        "it is T1-weighted, not a fluid-sensitive sequence",
        "it is axial, not sagittal",
        "it is coronal, not sagittal",
    ]
    assert sorted(path for a in (graded, *others) for path in a.sources) == files


@pytest.mark.parametrize(
    ("grade", "urgency"),
    [("normal", Urgency.NORMAL), ("partial", Urgency.ABNORMAL), ("complete", Urgency.URGENT)],
)
def test_each_grade_is_read_and_worded(analyze, sagittal, grade, urgency):
    finding = analyze(sagittal(grade)).finding
    statement = PIPELINE.describe(finding)

    assert finding.label == grade
    assert sum(finding.scores.values()) == pytest.approx(1)
    assert statement.urgency is urgency
    assert len(statement.headline) <= 36


def test_enhanced_mr_stored_another_way_up_gives_the_same_scores(analyze, sagittal):
    images = sagittal("partial")
    other = forms.enhanced(forms.turned(images[::-1], 1, mirrored=True))
    assert analyze(other).finding.scores == pytest.approx(analyze(images).finding.scores, abs=1e-4)


def test_two_knees_each_get_their_own_grade_and_side(analyzer, sagittal, tmp_path):
    left = forms.altered(sagittal("complete"), Laterality="L")
    analyses = analyzer.analyze_study(forms.save(left + sagittal("normal"), tmp_path))
    assert {a.side: a.finding.label for a in analyses} == {"left": "complete", "right": "normal"}


@pytest.mark.parametrize("part", ["SPINE", "KNIE", None])
def test_a_knee_is_graded_whatever_its_body_part(analyze, sagittal, part):
    images = forms.altered(sagittal("normal"), BodyPartExamined=part, StudyDescription="MR spine")
    assert analyze(images).finding.label == "normal"


@pytest.mark.parametrize("anatomy", [head, spine])
def test_another_body_part_is_not_graded_though_tagged_knee(analyze, anatomy):
    plan = replace(SAGITTAL_PD, slices=12, size_px=192)
    finding = analyze(draw_study(np.random.default_rng(2), plans=[plan], anatomy=anatomy)).finding
    assert (finding.pipeline, finding.status) == (None, Status.NOT_APPLICABLE)
    assert finding.reason == "the images show no knee"


def speckled(pixels):
    noise = np.random.default_rng(int(pixels.sum())).normal(0, 220, pixels.shape)
    return np.abs(pixels + noise).astype(np.uint16)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda images: images[:4] + images[5:], "a slice is missing"),
        (lambda images: images[:11] + images[13:], "a slice is missing"),
        (lambda images: images[11:], "ends at the ligament"),
        (lambda images: images[15:], "was not found"),
        (lambda images: forms.altered(images, StudyDescription="ACL graft"), "reconstructed"),
        (lambda images: forms.repainted(images, speckled), "unlike"),
    ],
)
def test_an_abstention_gives_its_reason_and_no_scores(analyze, sagittal, spoil, reason):
    finding = analyze(spoil(sagittal("normal"))).finding

    assert (finding.pipeline, finding.status, finding.scores) == ("acl", Status.ABSTAINED, {})
    assert reason in finding.reason
    assert PIPELINE.describe(finding).urgency is Urgency.UNDECIDED


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda s: forms.altered(s[:1], PixelData=s[0].PixelData[:999]) + s[1:], "truncated"),
        (lambda s: forms.repainted(s, np.ones_like), "same value"),
        (lambda s: s[:12] + forms.repainted(s[12:13], np.zeros_like) + s[13:], "blank"),
        (lambda s: forms.altered(s[:1], RescaleSlope="1e38") + s[1:], "out of range"),
    ],
)
def test_spoilt_pixels_fail_once_with_the_reason(analyze, sagittal, spoil, reason):
    images = spoil(sagittal("normal"))
    images[0]["PixelData"].VR = "OW"
    finding = analyze(images).finding
    assert finding.status is Status.FAILED
    assert reason in finding.reason


def test_what_is_left_out_is_recorded_and_no_source(analyze, sagittal):
    images = sagittal("normal")
    stray = forms.altered(images[:1], SOPClassUID=uid.RawDataStorage, PixelData=None)
    analysis = analyze(stray + images)

    assert analysis.finding.attributes["left_out"] == "not an MR image: 1"
    assert len(analysis.sources) == len(images)


def test_a_file_that_is_no_dicom_fails_alone(analyzer, sagittal, tmp_path):
    files = forms.save(sagittal("normal"), tmp_path)
    (note := tmp_path / "note.txt").write_text("not an image")
    statuses = [a.finding.status for a in analyzer.analyze_study([note, *files])]
    assert statuses == [Status.OK, Status.FAILED]


def test_a_picture_of_one_slice_is_pointed_at_and_not_graded(analyzer, sagittal, tmp_path):
    cv2.imwrite(str(path := tmp_path / "slice.png"), sagittal("normal")[12].pixel_array[:240, 60:])

    (analysis,) = analyzer.analyze_study([path])

    assert analysis.finding.reason == "one slice cannot be graded"
    assert list(analysis.finding.measurements.values()) == pytest.approx([160, 100], abs=10)
    assert has_box(analysis.picture())


def test_a_phantom_trained_grade_is_withheld_by_default(sagittal, tmp_path):
    (analysis,) = Analyzer(Shelf.open()).analyze_study(forms.save(sagittal("complete"), tmp_path))

    assert (analysis.finding.reason, analysis.finding.scores) == (NOT_GRADED, {})
    assert analysis.finding.model.evidence is Evidence.UNVALIDATED
    assert analysis.shadow.label == "complete"
    assert has_box(analysis.picture())


def test_an_unvalidated_finder_draws_no_box(shelf, sagittal, tmp_path):
    finder = shelf["acl-finder"]
    unproven = replace(finder, card=finder.card.model_copy(update={"figures": ()}))
    analyzer = Analyzer(Shelf({**shelf.bundles, "acl-finder": unproven}))

    (analysis,) = analyzer.analyze_study(forms.save(sagittal("complete"), tmp_path))

    assert not has_box(analysis.picture())


def test_the_real_series_is_assembled_and_graded_in_test_mode(analyzer, shared):
    (analysis,) = analyzer.analyze_study(list((shared / "dicom/knee-mr-dess").iterdir()))

    assert analysis.finding.status is Status.OK
    assert (len(analysis.sources), analysis.side) == (80, None)
    # Model-labelled: these three files show the ligament from end to end.
    assert analysis.sources[analysis.key_slice].name in {"038.dcm", "039.dcm", "040.dcm"}


def test_serving_and_the_demo_phantom_need_no_training_library():
    modules = "condyle_models.acl.judge, condyle_models.acl.phantom.study"
    check = f"import sys, {modules}; sys.exit(bool({{'torch', 'scipy'}} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", check], check=True)
