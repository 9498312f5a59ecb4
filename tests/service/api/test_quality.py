import csv
from datetime import timedelta

import pytest
from sqlalchemy import delete

from condyle.modality.exposure import Examination
from condyle.store.results import Draft, Recorder
from condyle.store.tables import Study
from condyle_models.imaging.traits import Traits
from tests.support.sites import finding, record, small_film


def knee(label, faults=None):
    attributes = {"faults": faults} if faults else {}
    found = finding("knee", label)
    angles = {"rotation_deg": 9, "tilt_deg": 2}
    return found.model_copy(
        update={"attributes": attributes, "measurements": found.measurements | angles}
    )


def counts(rates):
    return tuple(rates[name] for name in ("exposures", "judged", "flagged", "repeated"))


@pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
def test_rates_by_room_reason_and_week_outlive_their_studies(api):
    study = Examination()
    record(api.site, small_film(study, 1), knee("reject", "rotation, tilt"))
    api.post("/results/1/decision", reply="repeated").raise_for_status()
    record(api.site, small_film(study, 2), knee("accept"))
    record(api.site, small_film(), finding("implant", "Depuy"))
    record(api.site, small_film(StudyDate="20010101"), knee("reject", "tilt"))
    api.clock.ahead = timedelta(weeks=1)
    kept = record(api.site, small_film(StudyDate=None), knee("reject", "tilt"), sender="=ROOM2")
    record(api.site, small_film(StudyDate=None), knee(None), sender="=ROOM2")
    api.post(f"/results/{kept.id}/decision", reply="repeated")
    api.post(f"/results/{kept.id}/decision", reply="kept", because="dose")
    with api.site.database.write() as session:
        session.execute(delete(Study))

    quality = api.get("/quality", weeks=3)
    assert counts(quality["total"]) == (4, 3, 2, 1)
    assert [week["flag_rate"] for week in quality["weeks"]] == [None, 0.5, 1]
    assert {r["name"]: r["repeat_rate"] for r in quality["rooms"]} == {"ROOM1": 0.5, "=ROOM2": 0}
    reasons = {reason["name"]: counts(reason) for reason in quality["reasons"]}
    assert reasons == {"no fault": (2, 1, 0, 0), "rotation": (1, 1, 1, 1), "tilt": (1, 1, 1, 0)}
    assert quality["kept"]["dose"] == 1
    assert counts(api.get("/quality", room="ROOM1")["total"]) == (2, 2, 1, 1)
    table = list(csv.reader(api.admin.get("/api/v1/quality.csv").text.splitlines()))
    assert ["room", "'=ROOM2", "2", "1", "1", "0", "1.0", "0.0"] in table


def test_a_repeat_that_arrives_counts_whatever_was_tapped(api):
    study = Examination()
    for seed in (1, 2, 3):
        result = record(api.site, small_film(study, seed), knee("reject", "tilt"))
        api.post(f"/results/{result.id}/decision", reply="kept", because="patient")
    api.post("/results/1/decision", reply="kept", because="dose")
    quality = api.get("/quality")
    assert counts(quality["total"]) == (3, 3, 3, 2)
    assert sum(quality["kept"].values()) == 1


def test_an_exposure_that_is_judged_again_counts_once(api):
    first = record(api.site, small_film(), knee("reject", "tilt"))
    with api.site.database.write() as session:
        recorder = Recorder(session, session.get(Study, 1), api.site.settings, api.site.now())
        recorder.film(Draft(knee("accept"), (first.instance_id,), "left"))
    assert counts(api.get("/quality")["total"]) == (1, 1, 0, 0)


def test_the_drift_page_names_the_scanner_and_the_signal(api):
    assert "No images yet" in api.admin.get("/admin/drift").text
    for number in range(40):
        api.clock.ahead = timedelta(days=10 * (number >= 20))
        traits = Traits(number % 2, number % 3, number % 2 + 5 * (number >= 20))
        film = small_film(Manufacturer="<b>Acme", StudyDate=None)
        record(api.site, film, finding("implant", "Depuy"), traits=traits)
    api.admin = api.client("admin")
    (scanner,) = api.get("/drift")["scanners"]
    assert [name for name, shift in scanner["weeks"][-1].items() if shift["drift"]] == ["grain"]
    page = api.admin.get("/admin/drift").text
    assert all(text in page for text in ("&lt;b&gt;Acme", "Drifted", "Images, week to"))
