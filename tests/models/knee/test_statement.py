import pytest
from pydicom.sr.codedict import codes

from condyle_models.finding import Finding, Status
from condyle_models.knee import PIPELINE, statement
from condyle_models.pipeline import Urgency

MEASURED = {
    "posterior_offset_mm": 28.4,
    "distal_offset_mm": 9,
    "rotation_deg": 33.3,
    "tilt_deg": 10,
}


def state(label, measurements=MEASURED, **attributes):
    finding = Finding(
        status=Status.OK, label=label, measurements=measurements, attributes=attributes
    )
    return PIPELINE.describe(finding)


@pytest.mark.parametrize(
    ("ours", "standard"),
    [
        (statement.POSITIONING, codes.cid7011.Positioning),
        (statement.QUALITY_FINDING, codes.DCM.QualityFinding),
        (statement.QUALITY_ASSESSMENT, codes.DCM.QualityAssessment),
        (PIPELINE.site, codes.SCT.Knee),
    ],
)
def test_codes_are_the_standards(ours, standard):
    assert (ours.value, ours.scheme, ours.meaning) == tuple(standard)[:3]


def test_a_reject_is_a_suggestion_with_its_correction_and_coded_reason():
    said = state("reject", faults="rotation", scale="estimated")
    assert said.headline == "Reject suggested: rotation 28.4 mm"
    assert said.urgency is Urgency.ABNORMAL
    assert said.details == (
        "Posterior offset 28.4 mm: turn the leg by about 33°.",
        "Distal offset 9.0 mm.",
        "Sizes are estimated from the anatomy.",
    )
    assert (statement.QUALITY_FINDING, statement.POSITIONING) in said.evaluations


@pytest.mark.parametrize("label", ["accept", "borderline"])
def test_only_a_reject_carries_a_reason_for_rejection(label):
    assert statement.POSITIONING not in dict(state(label).evaluations).values()


@pytest.mark.parametrize("label", PIPELINE.labels)
@pytest.mark.parametrize("faults", ["", "rotation, tilt", "tilt", statement.CUT_OFF])
@pytest.mark.parametrize("scale", ["calibrated", "detector", "estimated"])
def test_text_fits_its_dicom_fields(label, faults, scale):
    said = state(label, faults=faults, scale=scale)
    concepts = [measurement.concept for measurement in said.measurements]
    assert len(said.headline) <= 36
    assert len({concept.value for concept in concepts}) == 4
    for code in [*concepts, *(code for pair in said.evaluations for code in pair)]:
        assert len(code.value) <= 16
        assert len(code.meaning) <= 64


def test_a_cut_off_joint_needs_no_measurements():
    said = state("reject", {}, faults=statement.CUT_OFF)
    assert said.headline == "Reject suggested: joint cut off"
    assert not said.measurements
