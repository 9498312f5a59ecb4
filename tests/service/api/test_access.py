"""Every route is walked by every kind of caller."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from condyle.modality.exposure import Examination
from condyle.modality.pacs import SmallPacs
from condyle.store.audit import AuditEntry
from tests.support.sites import finding, pacs_at, record, rows, small_film

SECRETS = ("Zaphod", "ID-4242", "ACC-4242", "picture bytes")
CALLERS = {
    "nobody": (None, None),
    "screen": ("radiographer", "ANOTHER_ROOM"),
    "admin's screen": ("admin", "ANOTHER_ROOM"),
    "radiographer": ("radiographer", None),
    "radiologist": ("radiologist", None),
    "admin": ("admin", None),
}
STAFF = {"radiographer", "radiologist", "admin"}
SCREENS = {"screen", "admin's screen"}
# The first pattern that matches a route says who may use it. The rest are for administrators.
ALLOWED = {
    r"/(healthz|readyz|metrics|docs|openapi.json|sign-in.*|sign-out|welcome/.*)": set(CALLERS),
    r".*/decision": {"radiographer", "admin"} | SCREENS,
    r".*/(review|similar|worklist|feedback.csv)|/cases/.*": {"radiologist", "admin"},
    r"/|/room|/api/v1/(results.*|events|rooms|dicomweb/.*)": STAFF | SCREENS,
    r".*/quality(.csv)?|/try|/api/v1/(trials|models)": STAFF,
}


@pytest.fixture
def api(api_with):
    with SmallPacs() as pacs:
        api = api_with(destinations=[pacs_at(pacs.port)])
        film = small_film(Examination("Zaphod^B", patient_id="ID-4242", accession="ACC-4242"))
        record(api.site, film, finding("implant", "Depuy"), picture=b"picture bytes")
        api.post("/results/1/review", label="Zimmer").raise_for_status()
        api.post("/studies/1/hold", reason="Zaphod is in doubt").raise_for_status()
        yield api


def routes(app):
    found = [
        (method, route.path)
        for route in iter_route_contexts(app.routes)
        for method in getattr(route, "methods", None) or ()
        if method != "HEAD"
    ]
    assert len(found) > 50
    return sorted(found)


def address(path):
    for name, value in {"number": 0, "name:path": "pacs", "token_id": 99}.items():
        path = path.replace(f"{{{name}}}", str(value))
    return re.sub(r"\{.*?\}", "1", path)


@pytest.mark.parametrize("caller", CALLERS)
def test_no_route_gives_patient_data_without_the_right_role(api, caller):
    client = api.client(*CALLERS[caller])
    for method, path in routes(api.app):
        may = next((who for key, who in ALLOWED.items() if re.fullmatch(key, path)), {"admin"})
        if path.endswith("/events") and caller in may:
            continue  # It never ends: test_events reads it from a real server.
        response = client.request(method, address(path), json={} if method != "GET" else None)
        assert response.status_code < 500, path
        assert (response.status_code in (401, 403)) == (caller not in may), (method, path)
        if caller not in may & STAFF:
            assert not any(secret in response.text for secret in SECRETS), (method, path)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
def test_every_view_of_patient_data_is_audited(api):
    views = 0
    for method, path in routes(api.app):
        if method != "GET" or path.endswith("/events"):
            continue
        client, before = api.client("admin"), len(rows(api.site, AuditEntry))
        response = client.get(f"{address(path)}?show=all")
        if any(secret in response.text for secret in SECRETS):
            views += 1
            assert len(rows(api.site, AuditEntry)) > before, path
            assert response.headers["Cache-Control"] == "no-store"
    assert views == 11
    logged = str(api.get("/audit", limit=1000))
    assert not any(secret in logged for secret in SECRETS)


def test_a_screen_cannot_ask_for_another_room(api):
    screen = api.client("radiographer", "ANOTHER_ROOM")
    assert screen.get("/api/v1/results?room=ROOM1").json()["items"] == []
    assert screen.post("/api/v1/results/1/decision", json={"reply": "repeated"}).status_code == 404
    assert len(api.client("radiographer", "ROOM1").get("/api/v1/results").json()["items"]) == 1


def test_a_revoked_token_is_refused(api):
    issued = api.post("/tokens", name="script", role="radiologist").json()["token"]
    headers = {"Authorization": f"Bearer {issued}"}
    assert api.client().get("/api/v1/results", headers=headers).status_code == 200
    api.admin.delete(f"/api/v1/tokens/{api.get('/tokens')[-1]['id']}").raise_for_status()
    assert api.client().get("/api/v1/results", headers=headers).status_code == 401


def test_a_large_body_is_refused_and_every_answer_carries_the_policy(api):
    response = api.client().post("/sign-in", json={"name": "x" * 70_000})
    assert response.status_code == 413
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_nothing_is_shown_that_cannot_be_audited(api):
    with api.site.database.write() as session:
        AuditEntry.__table__.drop(session.connection())
    response = api.admin.get("/api/v1/results")
    assert (response.status_code, response.json()) == (
        503,
        {"detail": "the database does not answer"},
    )
