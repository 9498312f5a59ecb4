from dataclasses import replace

import pytest

from condyle_models.analyzer import NOT_GRADED, Analyzer
from condyle_models.errors import CondyleError
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.request import TrainingRequest, train
from tests.models.acl import forms


@pytest.fixture
def request_(tmp_path):
    return TrainingRequest(tmp_path, tmp_path / "acl", folds=2, effort=0.001, pretrained=False)


def write_table(folder, exams):
    rows = ["file,grade,patient"]
    for number, (grade, images) in enumerate(exams):
        forms.save(images, folder / f"exam {number}" / "series")
        rows.append(f"exam {number},{grade},patient {number}")
    (folder / "labels.csv").write_text("\n".join(rows))


def test_a_table_of_dicom_folders_becomes_a_bundle_that_serves(request_, sagittal):
    exams = [(g, forms.altered(sagittal(g)[8:17])) for g in ("normal", "complete") * 4]
    exams.append(("normal", forms.altered(exams[0][1], AdditionalPatientHistory="ACL graft")))
    write_table(request_.data, exams)

    bundle = train("acl", request_)

    figures = {figure.name: figure for figure in bundle.card.figures}
    assert bundle.card.labels == ("normal", "tear")
    assert (figures["exams"].value, figures["exams"].data) == (8, "simulated")
    assert "exam 8: the ligament was reconstructed" in (request_.work / "left-out.txt").read_text()
    files = list((request_.data / "exam 1").rglob("*.dcm"))
    (analysis,) = Analyzer(Shelf.open([bundle.folder])).analyze_study(files)
    assert analysis.finding.reason == NOT_GRADED
    assert set(analysis.shadow.scores) == {"normal", "tear"}


def test_one_series_under_two_patients_is_refused(request_, sagittal):
    write_table(request_.data, [("normal", sagittal("normal")[8:17])] * 2)
    with pytest.raises(CondyleError, match="the same series"):
        train("acl", request_)


@pytest.mark.parametrize(("arch", "message"), [("vgg", "attention"), ("finder", "knee-atlas")])
def test_a_wrong_request_is_explained(request_, arch, message):
    with pytest.raises(CondyleError, match=message):
        train("acl", replace(request_, arch=arch))


def test_the_finder_trains_from_the_atlas_and_needs_real_slices_to_be_validated(request_, shared):
    (request_.data / "knee-atlas").symlink_to(shared / "knee-atlas")

    card = train("acl", replace(request_, arch="finder")).card

    assert (card.name, card.evidence) == ("acl-finder", "unvalidated")
    assert list(card.checksums) == ["finder.int8.onnx", "finder.onnx"]
