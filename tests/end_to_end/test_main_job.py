"""A radiograph in by C-STORE, and its reports back in a real PACS."""

import csv

import cv2
import highdicom
import pytest

from condyle.modality.exposure import Examination, expose
from condyle.modality.simulated import simulated_knee, simulated_mr, simulated_shoulder
from condyle.store.tables import Delivery, DeliveryState, Result
from condyle_models.imaging.files import read_dicom, read_picture
from tests.support.orthanc import Orthanc
from tests.support.programs import dciodvfy_errors, eventually, storescu
from tests.support.sites import rows, save, small_film


@pytest.fixture(scope="module")
def service(deploy, orthanc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with deploy(folder, destinations=[orthanc.destination]) as running:
        yield running


def reports(pacs, dataset, count):
    eventually(lambda: len(pacs.objects(dataset.StudyInstanceUID)) >= count)
    return sorted(pacs.objects(dataset.StudyInstanceUID), key=lambda report: report.Modality)


def stated_in(document):
    content = highdicom.sr.Comprehensive3DSR.from_dataset(document).content
    (group,) = content.get_image_measurement_groups()
    return [evaluation.value.meaning for evaluation in group.get_qualitative_evaluations()]


def deliveries(service, result):
    return rows(service.site, Delivery, result_id=result["id"])


def test_real_implant_films_come_back_as_an_sr_and_a_key_image(service, orthanc, shared, tmp_path):
    folder = shared / "shoulder-implants"
    table = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    films = {}
    for row in table[10::100]:
        pixels = cv2.resize(read_picture(folder / row["file"]) / 255, None, fx=12, fy=12)
        film = expose(pixels[:3000, :3000], Examination(), mm_per_px=0.14, laterality="R")
        films[save(film, tmp_path / f"{len(films)}.dcm")] = film, row["manufacturer"]
    assert storescu(service.port, *films).returncode == 0

    answers = []
    for film, maker in films.values():
        result = service.result_of(film)
        assert (result["pipeline"], result["model"]["evidence"]) == ("implant", "validated")
        image, document = reports(orthanc, film, 2)
        assert (image.Modality, document.Modality) == ("OT", "SR")
        for report in (image, document):
            assert (report.PatientID, report.AccessionNumber) == (
                film.PatientID,
                film.AccessionNumber,
            )
            assert dciodvfy_errors(save(report, tmp_path / "report.dcm")) == []
        assert (result["label"] or "No result") in stated_in(document)
        assert result["label"] in (maker, None)
        answers.append(result["label"])
    assert any(answers)


def test_a_chest_film_is_not_applicable_and_sends_nothing(service, shared):
    chest = read_dicom(shared / "dicom/radiographs/RG1_J2KI.dcm")
    service.send(chest)
    result = service.result_of(chest)
    assert (result["status"], result["pipeline"]) == ("not_applicable", None)
    assert deliveries(service, result) == []


def test_a_corrupt_film_fails_and_the_next_study_is_unaffected(service, orthanc):
    corrupt, sound = small_film(), simulated_shoulder(Examination())
    corrupt.PixelData = corrupt.PixelData[:100]
    service.send(corrupt, sound)
    result = service.result_of(corrupt)
    assert (result["status"], result["label"]) == ("failed", None)
    assert "truncated" in result["reason"]
    assert deliveries(service, result) == []
    assert service.result_of(sound)["label"] == "Depuy"
    assert len(reports(orthanc, sound, 2)) == 2


def test_a_live_study_raises_an_alert_and_an_old_one_does_not(service):
    old, new = (simulated_knee(Examination(), 15) for _ in range(2))
    old.StudyDate = "20200101"
    with service.events() as events:
        service.send(old)
        assert service.result_of(old)["pipeline"] == "knee"
        service.send(new)
        alert = next(events)
    assert (alert["source"], alert["side"]) == (new.SOPInstanceUID, "right")


def result_of_the_real_series(service, shared):
    files = sorted((shared / "dicom/knee-mr-dess").iterdir())
    assert storescu(service.port, *files, options=["-xt"]).returncode == 0
    study_uid = read_dicom(files[0]).StudyInstanceUID

    def whole():
        found = service.results(study_uid)
        with service.site.database.read() as session:
            return [r for r in found if len(session.get(Result, r["id"]).sources) == len(files)]

    (result,) = eventually(whole)
    return result


def test_a_real_mr_series_is_assembled_and_not_graded(service, shared):
    result = result_of_the_real_series(service, shared)
    assert service.http.get(f"/api/v1/results/{result['id']}/pictures/0").is_success
    assert (result["pipeline"], result["label"], result["scores"]) == ("acl", None, {})
    assert result["reason"] == "not graded: no validated model"
    assert deliveries(service, result) == []


def test_no_patient_reaches_the_log_or_the_metrics(service):
    examination = Examination("Zyxwv^Qponm", "Description Qponm")
    film = simulated_shoulder(examination)
    service.send(film, small_film(examination, PixelData=b"\0\0"))
    eventually(lambda: len(service.results(examination.study_uid)) == 2)
    told = service.log.read_text() + service.client().get("/metrics").text
    assert 'condyle_objects_total{outcome="stored"}' in told
    for secret in ("Zyxwv", "Qponm", film.PatientID, film.AccessionNumber, film.StudyInstanceUID):
        assert secret not in told


def test_results_and_events_need_a_token(service):
    stranger = service.client()
    assert {stranger.get(f"/api/v1/{path}").status_code for path in ("results", "events")} == {401}
    assert {stranger.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")} == {200}


def test_reports_wait_for_the_pacs_across_a_crash_and_arrive_once(deploy, tmp_path):
    pacs, film = Orthanc(tmp_path / "pacs"), simulated_shoulder(Examination())
    service = deploy(tmp_path, destinations=[pacs.destination])
    with service:
        service.send(film)
        result = service.result_of(film)
        eventually(lambda: deliveries(service, result)[0].error)
        service.kill()
    with service, pacs:
        service.send(film)
        eventually(
            lambda: len(rows(service.site, Delivery, state=DeliveryState.DELIVERED)) == 2, 200
        )
        assert len(pacs.objects(film.StudyInstanceUID)) == len(rows(service.site, Delivery)) == 2


@pytest.fixture(scope="module")
def in_test_mode(deploy, orthanc, tmp_path_factory):
    settings = {"test_mode": True, "analysis": {"quiet_s": 1}}
    folder = tmp_path_factory.mktemp("test-mode")
    with deploy(folder, destinations=[orthanc.destination], **settings) as running:
        yield running


def test_test_mode_grades_the_real_series_and_stamps_it(in_test_mode, orthanc, shared):
    result = result_of_the_real_series(in_test_mode, shared)
    assert (result["pipeline"], result["status"], result["test"]) == ("acl", "ok", True)
    objects = eventually(lambda: orthanc.objects(result["study_instance_uid"]))
    assert all(one.SeriesDescription.startswith("TEST ") for one in objects)


def test_test_mode_grades_a_phantom_and_a_late_slice_revises_it(in_test_mode, orthanc):
    service, slices = in_test_mode, simulated_mr(Examination())
    late = [one for one in slices if one.SeriesNumber == 3][11]

    def grade(status):
        results = service.results(late.StudyInstanceUID)
        return [r for r in results if (r["pipeline"], r["status"]) == ("acl", status)]

    service.send(*(one for one in slices if one is not late))
    eventually(lambda: grade("abstained"))
    reports(orthanc, late, 2)
    service.send(late)
    (result,) = eventually(lambda: grade("ok"))
    assert (result["label"], result["test"]) == ("complete", True)

    def revised():
        descriptions = (one.SeriesDescription for one in orthanc.objects(late.StudyInstanceUID))
        return [text for text in descriptions if "REVISED" in text and "complete" in text]

    eventually(lambda: len(revised()) == 2)
    assert all(text.startswith("TEST ") for text in revised())
