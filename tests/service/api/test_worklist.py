import csv

import pytest

from condyle.api import search
from condyle.modality.exposure import Examination
from tests.support.sites import finding, record, small_film


def add(api, pipeline, label, name="TEST^Film", **more):
    return record(api.site, small_film(Examination(name)), finding(pipeline, label), **more).id


def ids(api, path="/worklist", **query):
    return [item["id"] for item in api.get(path, **query)["items"]]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
def test_the_urgent_come_first_and_pages_miss_nothing(api):
    labels = ["normal", "complete", None, "partial", "complete"]
    normal, old_tear, unsure, partial, new_tear = (add(api, "acl", label) for label in labels)
    implant, knee = add(api, "implant", "Depuy"), add(api, "knee", "reject")
    orders = {
        "/worklist": [new_tear, old_tear, partial, unsure, implant, normal],
        "/results": list(range(knee, 0, -1)),
    }
    for path, order in orders.items():
        pages = [api.get(path, limit=2)]
        while pages[-1]["next"]:
            pages.append(api.get(path, limit=2, before=pages[-1]["next"]))
        assert [item["id"] for page in pages for item in page["items"]] == order
    assert ids(api, pipeline="implant") == [implant]
    assert ids(api, urgency="urgent") == [new_tear, old_tear]
    assert ids(api, q=" ", urgency="", pipeline="implant", before="") == [implant]


@pytest.mark.parametrize("few", [200, 0])
@pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
def test_a_search_takes_names_as_people_type_them(api, monkeypatch, few):
    monkeypatch.setattr(search, "_FEW", few)
    muller, oneil = add(api, "acl", None, "MÜLLER^Anna"), add(api, "acl", None, "O'Neil^Sam")
    number = api.get(f"/results/{oneil}")["result"]["accession_number"]
    wanted = {"muller, an": [muller], "ONEIL": [oneil], number.lower(): [oneil], "%": [], "_": []}
    for text, expected in wanted.items():
        assert ids(api, q=text) == ids(api, "/studies", q=text) == expected


@pytest.mark.parametrize(
    ("label", "given", "reply"),
    [
        ("partial", "partial", "agreed"),
        ("partial", "normal", "corrected"),
        (None, "normal", "graded"),
    ],
)
def test_a_review_is_kept_with_who_and_when_and_leaves_the_result_alone(api, label, given, reply):
    result = add(api, "acl", label)
    api.client("radiologist").post(f"/api/v1/results/{result}/review", json={"label": given})
    case = api.get(f"/results/{result}")
    (said,) = case["feedback"]
    assert (said["reply"], said["label"], said["actor"]) == (reply, given, "token 2 (radiologist)")
    assert said["at"] >= case["result"]["created_at"]
    assert case["result"]["label"] == label
    assert (ids(api), ids(api, show="reviewed")) == ([], [result])


def test_feedback_must_fit_its_result(api):
    acl, knee = add(api, "acl", "normal"), add(api, "knee", "reject")
    assert "normal, partial, complete" in api.post(f"/results/{acl}/review", label="Depuy").text
    assert api.post(f"/results/{acl}/decision", reply="repeated").status_code == 409
    assert api.post(f"/results/{knee}/review", label="accept").status_code == 409
    assert api.post(f"/results/{knee}/decision", reply="kept").status_code == 422


def test_what_a_shadow_model_says_is_on_no_page(api):
    result = add(api, "acl", None, shadow=finding("acl", "complete", 0.87))
    for path in ("/api/v1/results", f"/api/v1/results/{result}", "/worklist", "/admin/studies/1"):
        assert "complete" not in api.admin.get(path).text.replace("autocomplete", "")
    page = api.admin.get(f"/cases/{result}").text
    assert "Suspected" not in page
    assert "87%" not in page


def test_similar_implants_are_those_that_a_reviewer_last_confirmed(api):
    own, confirmed, overruled, withdrawn = (
        add(api, "implant", "Depuy", picture=b"jpeg") for _ in range(4)
    )
    for result in (own, confirmed, overruled, withdrawn):
        api.post(f"/results/{result}/review", label="Depuy")
    api.post(f"/results/{overruled}/review", label="other")
    api.post(f"/studies/{withdrawn}/withdraw", reason="wrong patient")
    assert api.get(f"/results/{own}/similar") == [{"result_id": confirmed, "label": "Depuy"}]


def test_a_revision_and_its_predecessor_name_each_other(api):
    study = Examination()
    first, second = (
        record(api.site, small_film(study, seed), finding("implant", "Depuy")).id for seed in (1, 2)
    )
    assert api.get(f"/results/{first}")["successor_id"] == second
    assert [one["id"] for one in api.get(f"/results/{second}")["revisions"]] == [first]
    assert "Superseded" in api.admin.get(f"/cases/{first}").text
    assert api.post(f"/results/{first}/review", label="Depuy").status_code == 409
    assert ids(api) == [second]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
def test_the_export_holds_no_formula(api):
    film = small_film(Examination(patient_id="=1+1", accession="@SUM(A1)"))
    record(api.site, film, finding("acl", "normal"))
    api.post("/results/1/review", label="partial", note='-2,"Müller"')
    text = api.admin.get("/api/v1/feedback.csv").content.decode("utf-8-sig")
    (row,) = csv.DictReader(text.splitlines())
    assert (row["patient_id"], row["accession_number"]) == ("'=1+1", "'@SUM(A1)")
    assert (row["note"], row["model_label"]) == ('\'-2,"Müller"', "normal")
