import io

import highdicom
import pydicom
import pytest
from pydicom import uid

from condyle.modality.exposure import Examination
from condyle.receive.intake import Outcome
from condyle.reports.report import Report
from condyle_models.registry import PIPELINES
from tests.support.programs import dciodvfy_errors, dcmtk
from tests.support.sites import encode, finding, open_site, receive, record, save, small_film

PARTS = ("sr", "key_image")


def made(site, result, part):
    with site.database.read() as session:
        report = Report.gather(session, site.images, result.id)
    return pydicom.dcmread(io.BytesIO(encode(report.dicom(part))))


def group_of(document):
    content = highdicom.sr.Comprehensive3DSR.from_dataset(document).content
    (group,) = content.get_image_measurement_groups()
    return group


@pytest.mark.parametrize(
    ("pipeline", "label"),
    [(name, label) for name, p in PIPELINES.items() for label in (*p.labels[:3], None)],
)
def test_reports_are_valid_and_read_back(site, tmp_path, pipeline, label):
    film, found = small_film(), finding(pipeline, label, 2 / 3)
    result = record(site, film, found)
    for part in PARTS:
        report = made(site, result, part)
        assert dciodvfy_errors(save(report, tmp_path / part)) == []
        for keyword in ("PatientID", "PatientName", "AccessionNumber", "StudyInstanceUID"):
            assert report[keyword] == film[keyword]
    assert dcmtk("dsrdump", tmp_path / "sr").returncode == 0
    document = made(site, result, "sr")
    assert (document.VerificationFlag, document.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    group = group_of(document)
    stated = [value.value for _, value in PIPELINES[pipeline].describe(found).evaluations]
    assert [e.value.value for e in group.get_qualitative_evaluations()] == (stated or ["NO-RESULT"])
    assert group.finding_sites[0].laterality.meaning == "Left"
    assert group.source_images[0].referenced_sop_instance_uid == film.SOPInstanceUID


@pytest.mark.parametrize("part", PARTS)
def test_a_retry_makes_the_same_object(site, part):
    result = record(site, small_film(), finding("implant", "Depuy"))
    assert made(site, result, part) == made(site, result, part)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("part", PARTS)
def test_missing_or_malformed_type_2_attributes_are_empty(site, tmp_path, part):
    missing = dict.fromkeys(("PatientName", "AccessionNumber", "StudyID", "StudyTime"))
    film = small_film(**missing, PatientSex="U", PatientBirthDate="00000000")
    report = made(site, record(site, film, finding("implant", "Depuy"), side=None), part)
    assert not any(
        report[keyword].value for keyword in (*missing, "PatientSex", "PatientBirthDate")
    )
    assert dciodvfy_errors(save(report, tmp_path / part)) == []


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO IR 144", "Иванов^Иван"),
    ],
)
def test_names_arrive_intact(site, part, character_set, name):
    film = small_film(SpecificCharacterSet=character_set, PatientName=name)
    result = record(site, film, finding("implant", "Depuy"))
    assert made(site, result, part).PatientName == result.study.patient_name == name


def test_a_revision_names_its_predecessor(site):
    exam = Examination()
    first = record(site, small_film(exam), finding("implant", "Depuy", 0.99))
    second = record(site, small_film(exam), finding("implant", "Zimmer", 0.99))
    earlier, later = (made(site, result, "sr") for result in (first, second))
    (series,) = later.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == earlier.SOPInstanceUID
    assert later.SOPInstanceUID != earlier.SOPInstanceUID
    assert later.SeriesDescription.startswith("REVISED")


@pytest.mark.parametrize("part", PARTS)
def test_test_mode_stamps_each_report(tmp_path, part):
    site = open_site(tmp_path, test_mode=True)
    result = record(site, small_film(), finding("implant", "Depuy"))
    assert made(site, result, part).SeriesDescription.startswith("TEST ")


def test_a_key_image_that_comes_back_is_ignored(site):
    image = made(site, record(site, small_film(), finding("implant", "Depuy")), "key_image")
    assert image.SOPClassUID == uid.SecondaryCaptureImageStorage
    assert receive(site, image).outcome is Outcome.IGNORED
