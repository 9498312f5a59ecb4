from dataclasses import replace

import pytest

from condyle.bell import Topic
from condyle.modality.exposure import Examination
from condyle.modality.pacs import SmallPacs
from condyle.store.tables import Delivery, DeliveryState, Job, JobState
from condyle_models.finding import Finding
from tests.support.sites import finding, pacs_at, receive, record, rows, small_film


@pytest.fixture
def api(api_with):
    with SmallPacs() as pacs:
        api = api_with(destinations=[pacs_at(pacs.port)])
        api.pacs = pacs
        yield api


def change(api, table, row_id, **values):
    with api.site.database.write() as session:
        row = session.get(table, row_id)
        for name, value in values.items():
            setattr(row, name, value)


def test_the_timeline_says_why_an_image_was_routed_skipped_or_kept_aside(api):
    study = Examination()
    record(api.site, small_film(study, 1), finding("implant", "Depuy"))
    record(api.site, small_film(study, 2), Finding.not_applicable("not a lateral knee"))
    receive(api.site, small_film(replace(study, patient_id="ANOTHER"), 3))
    steps = {step["title"]: step["details"] for step in api.get("/studies/1")["timeline"]}
    assert next(iter(steps)) == "Received 1 radiograph from ROOM1"
    assert steps["Implant maker: Depuy"] == [
        "Routed by its pixels for the implant model, version 1."
    ]
    assert steps["Not analysed"] == ["Why: not a lateral knee."]
    assert "another patient" in steps["Kept aside 1 radiograph from ROOM1"][0]
    assert "SR to pacs: pending" in steps
    status = api.get("/status")
    assert (status["held_studies"], status["studies_with_images_aside"]) == (1, 1)
    assert len(api.get("/studies", show="aside")["items"]) == 1
    assert "On hold" in api.admin.get("/cases/1").text
    assert api.post("/studies/1/release").json()["study"]["state"] == "open"


def test_a_withdrawal_marks_results_stops_deliveries_and_lists_what_was_sent(api):
    record(api.site, small_film(), finding("implant", "Depuy"))
    change(api, Delivery, 1, state=DeliveryState.DELIVERED, attempts=1)
    history = api.post("/studies/1/withdraw", reason="wrong patient").json()
    assert [sent["id"] for sent in history["sent"]] == [1]
    assert rows(api.site, Delivery)[1].state is DeliveryState.CANCELLED
    assert api.get("/results")["items"][0]["study_state"] == "withdrawn"
    assert api.get("/worklist")["items"] == []
    for page in ("/worklist?show=all", "/cases/1", "/admin/studies/1"):
        assert "Withdrawn" in api.admin.get(page).text
    for refused in ("/studies/1/release", "/deliveries/2/replay"):
        assert api.post(refused).status_code == 409
    assert api.post("/results/1/review", label="Depuy").status_code == 409


def test_failed_work_is_counted_and_can_be_tried_again(api):
    record(api.site, small_film(), finding("implant", "Depuy"))
    change(api, Job, 1, state=JobState.FAILED, attempts=3)
    for delivery in (1, 2):
        change(api, Delivery, delivery, state=DeliveryState.FAILED, error="refused")
    status, rung = api.get("/status"), []
    assert status["queues"][0]["failed"] == 1
    assert [status["destinations"][0][key] for key in ("failed", "error")] == [2, "refused"]
    api.site.bell.listen(Topic.JOBS, lambda: rung.append(True))
    assert api.post("/jobs/1/retry").json()["state"] == "waiting"
    assert rung
    assert api.post("/jobs/1/retry").status_code == 409
    assert api.post("/destinations/pacs/replay").json() == {"deliveries": 2}
    assert api.get("/deliveries")["items"] == api.get("/jobs")["items"] == []


def test_an_echo_tells_whether_the_destination_answers(api):
    assert api.post("/destinations/pacs/echo").json()["reached"]
    api.pacs.__exit__()
    assert not api.post("/destinations/pacs/echo").json()["reached"]
    assert api.post("/destinations/unknown/echo").status_code == 404
