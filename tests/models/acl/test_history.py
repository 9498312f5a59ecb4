import pytest
from pydicom import Dataset

from condyle_models.acl.history import mentions_reconstruction


def header(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


@pytest.mark.parametrize(
    "remark",
    [
        "s/p ACL reconstruction 2019",
        "MR KNEE^POST-OP ACL",
        "ACLR, new twist",
        "? graft failure",
        "prior acl repair",
        "ACL_RECON_FOLLOW_UP",
        "Z.n. VKB-Plastik",
        "Kreuzbandrekonstruktion links",
        "Contrôle ligamentoplastie",
        "Reconstrucción del LCA",
        "No trauma. Previous ACL surgery",
        "no pain since ACL reconstruction",
        "3D reconstruction please; ACL graft",
    ],
)
def test_an_operated_ligament_is_recognised(remark):
    assert mentions_reconstruction([header(AdditionalPatientHistory=remark)])


@pytest.mark.parametrize(
    "remark",
    [
        "",
        "MR knee left",
        "Twisting injury, ?ACL tear",
        "MR knee with 3D reconstructions",
        "No prior ACL reconstruction",
        "ACL tear? No previous surgery",
        "no previous surgery ACL tear?",
        "Oracle trial, reconsider physiotherapy",
    ],
)
def test_other_remarks_do_not_stop_a_grade(remark):
    assert not mentions_reconstruction([header(AdditionalPatientHistory=remark)])


@pytest.mark.parametrize(
    "dataset",
    [
        header(StudyDescription="ACL graft"),
        header(ReasonForTheRequestedProcedure="ACL graft"),
        header(RequestAttributesSequence=[header(ReasonForTheRequestedProcedure="ACL graft")]),
        header(ReasonForRequestedProcedureCodeSequence=[header(CodeMeaning="ACL graft")]),
    ],
)
def test_it_is_found_wherever_a_request_is_written(dataset):
    assert mentions_reconstruction([header(), dataset])
