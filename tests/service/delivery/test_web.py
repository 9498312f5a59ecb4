"""The destinations that speak HTTP: dicomweb, fhir and webhook."""

import base64
import json
from urllib.parse import parse_qs

import pytest
from fhir.resources.R4B.bundle import Bundle
from pydantic import TypeAdapter, ValidationError
from pydicom import uid
from standardwebhooks import Webhook, WebhookVerificationError

from condyle.cli.showcase import free_port
from condyle.delivery.destination import DeliveryError, RefusedError
from condyle.delivery.kinds import AnyDestination
from condyle.reports.fhir import transaction
from tests.protocols.peers import orthanc_with_dicomweb, web_server
from tests.protocols.reporting import deliver, report_of, revised
from tests.support.sites import open_site

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
TRANSACTED = {"resourceType": "Bundle", "type": "transaction-response"}
each = pytest.mark.parametrize


def destination(kind, url, **more):
    secret = {"secret": SECRET} if kind == "webhook" else {}
    settings = {"name": "web", "kind": kind, "url": url, **secret, **more}
    return TypeAdapter(AnyDestination).validate_python(settings)


def resources(bundle):
    """The report and its observation, once fhir.resources has validated the bundle."""
    Bundle.model_validate(bundle)
    return [entry["resource"] for entry in bundle["entry"]]


def test_orthanc_stores_both_objects_once(site, tmp_path):
    report = report_of(site, PatientName="Müller^Jörg")
    users = {"AuthenticationEnabled": False}
    with orthanc_with_dicomweb(tmp_path / "orthanc", **users) as orthanc:
        pacs = destination("dicomweb", f"http://127.0.0.1:{orthanc.http_port}/dicom-web/")
        pacs.echo("CONDYLE")
        deliver(pacs, report)
        deliver(pacs, report)
        stored = orthanc.objects(report.header.StudyInstanceUID)
        with pytest.raises(DeliveryError, match="404"):
            destination("dicomweb", f"http://127.0.0.1:{orthanc.http_port}/wrong").echo("CONDYLE")
    assert sorted((one.SOPClassUID, one.PatientName) for one in stored) == [
        (uid.SecondaryCaptureImageStorage, "Müller^Jörg"),
        (uid.Comprehensive3DSRStorage, "Müller^Jörg"),
    ]


def failure(reason):
    return {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}}


@each(
    ("kind", "status", "answer", "error"),
    [
        ("dicomweb", 202, failure(0xC000), RefusedError),
        ("dicomweb", 409, failure(0xA700), DeliveryError),
        ("dicomweb", 409, "", RefusedError),
        ("dicomweb", 200, "<html>Sign in, DOE</html>", DeliveryError),
        ("fhir", 200, "<html>Sign in, DOE</html>", DeliveryError),
        ("fhir", 200, {"resourceType": "OperationOutcome"}, DeliveryError),
        ("fhir", 422, "No patient DOE", RefusedError),
        ("webhook", 401, "DOE", DeliveryError),
        ("webhook", 503, "DOE", DeliveryError),
        ("webhook", 307, "", DeliveryError),
    ],
)
def test_only_a_true_success_is_a_delivery(site, kind, status, answer, error):
    with web_server(status, answer, [("Location", "/elsewhere")]) as (url, calls):
        peer = destination(kind, url)
        with pytest.raises(error) as raised:
            deliver(peer, report_of(site))
    assert (raised.type, len(calls)) == (error, 1)
    assert "DOE" not in str(raised.value)


def test_a_server_that_is_away_is_named_without_the_secrets_in_its_url():
    port = free_port()
    with pytest.raises(DeliveryError, match=f"^no answer from 127.0.0.1:{port}: .*refused$"):
        destination("webhook", f"http://127.0.0.1:{port}/hook?key=1").echo("CONDYLE")


def test_each_way_to_sign_in(tmp_path):
    (tmp_path / "token").write_text("renewed\n")
    ways = [{"token": "t"}, {"token_file": tmp_path / "token"}, {"username": "u", "password": "p"}]
    with web_server(answer={"resourceType": "CapabilityStatement"}) as (url, calls):
        for way in ways:
            destination("fhir", f"{url}/r4", **way).echo("CONDYLE")
    sent = [call.headers["Authorization"] for call in calls]
    assert (sent, calls[0].path) == (["Bearer t", "Bearer renewed", "Basic dTpw"], "/r4/metadata")


@each(
    ("settings", "cause"),
    [
        ({"tls": {}}, "starts with https"),
        ({"url": "http://user:word@127.0.0.1"}, "not in the url"),
        ({"token": "t", "username": "u"}, "only one of"),
        ({"secret": "short"}, "openssl rand"),
    ],
)
def test_unsafe_settings_are_refused_with_their_cause(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        destination("webhook", **{"url": "http://127.0.0.1", **settings})


def test_a_webhook_verifies_with_the_standard_library_of_its_kind(site):
    first, second = revised(site)
    with web_server(204) as (url, calls):
        for report in (first, first, second):
            deliver(destination("webhook", url), report)
    events = [Webhook(SECRET).verify(call.body, call.headers) for call in calls]
    ids = [call.headers["webhook-id"] for call in calls]
    assert ids[0] == ids[1] != ids[2]
    assert events[0] == events[1]
    assert [(e["type"], e["data"]["label"], e["data"]["revises_id"]) for e in events[1:]] == [
        ("result.created", "partial", None),
        ("result.revised", "complete", first.result.id),
    ]
    assert str(first.header.PatientName).encode() not in calls[0].body
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(calls[0].body.replace(b"partial", b"normal"), calls[0].headers)


@each(
    ("pipeline", "label", "flags"),
    [
        ("acl", "complete", ["AA"]),
        ("acl", "normal", ["N"]),
        ("acl", None, ["IND"]),
        ("implant", "Depuy", []),
        ("knee", "reject", ["A"]),
    ],
)
def test_a_finding_is_a_valid_preliminary_fhir_report(site, pipeline, label, flags):
    with web_server(answer=TRANSACTED) as (url, calls):
        deliver(destination("fhir", url), report_of(site, pipeline, label, PatientID="P1"))
    bundle = json.loads(calls[0].body)
    report, observation = resources(bundle)
    assert report["status"] == observation["status"] == "preliminary"
    assert report["subject"]["identifier"]["value"] == "P1"
    assert report["result"] == [{"reference": bundle["entry"][1]["fullUrl"]}]
    assert [i["coding"][0]["code"] for i in observation.get("interpretation", ())] == flags
    assert ("dataAbsentReason" in observation) == ("valueCodeableConcept" not in observation)
    assert ("dataAbsentReason" in observation) == (label is None)
    assert "meta" not in report


def test_a_fhir_revision_updates_only_its_own_resources(site):
    first, second, other = (transaction(r, {}) for r in (*revised(site), report_of(site)))
    targets = [{entry["request"]["url"] for entry in b["entry"]} for b in (first, second, other)]
    assert targets[0] == targets[1]
    assert not targets[0] & targets[2]
    assert resources(second)[0]["conclusion"].startswith("REVISED Suspected complete")


def test_fhir_links_a_patient_only_under_a_known_issuer_and_by_the_whole_id(site):
    systems = {"": "urn:oid:1.2.3"}
    own, _ = resources(transaction(report_of(site, PatientID="1,2&x=|"), systems))
    query = own["subject"]["reference"].removeprefix("Patient?")
    assert parse_qs(query) == {"identifier": [r"urn:oid:1.2.3|1\,2&x=\|"]}
    foreign, _ = resources(transaction(report_of(site, IssuerOfPatientID="ELSEWHERE"), systems))
    assert "reference" not in foreign["subject"]
    assert "system" not in foreign["subject"]["identifier"]


def test_fhir_in_test_mode_is_labelled_as_test_data(tmp_path):
    report = report_of(open_site(tmp_path, test_mode=True), StudyDate="", AccessionNumber="")
    both = resources(transaction(report, {}))
    assert [resource["meta"]["security"][0]["code"] for resource in both] == ["HTEST"] * 2
    assert both[0]["conclusion"].startswith("TEST ")
