"""A FHIR R4 transaction: a preliminary DiagnosticReport and its Observation.

Both are conditional updates on identifiers that all revisions share. A retry therefore changes
nothing, and a revision replaces Condyle's own earlier word and nobody else's.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode
from uuid import uuid5

from condyle.reports import observations
from condyle_models.imaging.header import day, text
from condyle_models.pipeline import Code

if TYPE_CHECKING:
    from condyle.reports.report import Report

Json = dict[str, Any]

PRIVATE_SYSTEM = "urn:uuid:5b0f6f0e-6c1d-4c55-9a57-3f0c7d1e8a42"
_HL7 = "http://terminology.hl7.org/CodeSystem"
_URI = "urn:ietf:rfc:3986"
_SYSTEMS = {
    "SCT": "http://snomed.info/sct",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    "UCUM": "http://unitsofmeasure.org",
    observations.PRIVATE_SCHEME: PRIVATE_SYSTEM,
}


def transaction(report: Report, patient_systems: Mapping[str, str]) -> Json:
    shared = _shared(report, patient_systems)
    observation = _entry(report, "Observation", shared | _observation(report))
    study = {"system": "urn:dicom:uid", "value": f"urn:oid:{report.header.StudyInstanceUID}"}
    diagnostic_report = shared | {
        "category": [_term("v2-0074", "RAD")],
        "imagingStudy": [{"type": "ImagingStudy", "identifier": study}],
        "result": [{"reference": observation["fullUrl"]}],
        "conclusion": observations.summary(report),
    }
    entries = [_entry(report, "DiagnosticReport", diagnostic_report), observation]
    return {"resourceType": "Bundle", "type": "transaction", "entry": entries}


def _entry(report: Report, kind: str, content: Json) -> Json:
    name = uuid5(observations.first_revision(report).uuid, kind).urn
    identifier = {"system": _URI, "value": name}
    return {
        "fullUrl": name,
        "resource": {"resourceType": kind, "identifier": [identifier], **content},
        "request": {"method": "PUT", "url": _search(kind, _URI, name)},
    }


def _shared(report: Report, patient_systems: Mapping[str, str]) -> Json:
    content: Json = {
        "status": "preliminary",
        "code": _concept(report.pipeline.concept),
        "subject": _patient(report, patient_systems),
        "issued": report.result.created_at.isoformat(timespec="seconds"),
    }
    if report.result.test:
        content["meta"] = {"security": _term("v3-ActReason", "HTEST")["coding"]}
    if accession := text(report.header, "AccessionNumber"):
        order = {"type": _term("v2-0203", "ACSN"), "value": accession}
        content["basedOn"] = [{"type": "ServiceRequest", "identifier": order}]
    if examined_on := day(report.header, "StudyDate"):  # A time would need a zone.
        content["effectiveDateTime"] = examined_on.isoformat()
    return content


def _patient(report: Report, systems: Mapping[str, str]) -> Json:
    """The server links its Patient only where the site has said whose id this is."""
    value, issuer = text(report.header, "PatientID"), text(report.header, "IssuerOfPatientID")
    identifier: Json = {"type": _term("v2-0203", "MR"), "value": value}
    patient: Json = {"type": "Patient", "identifier": identifier}
    if issuer:
        identifier["assigner"] = {"display": issuer}
    if system := systems.get(issuer):
        identifier["system"], patient["reference"] = system, _search("Patient", system, value)
    return patient


def _observation(report: Report) -> Json:
    """The details are components, so that a revision leaves no stale Observation behind."""
    result, summary = report.result, observations.summary(report)
    details = [d for d in observations.evaluations(report) if d[0] != report.pipeline.concept]
    if result.side:
        details.append((observations.LATERALITY, observations.SIDES[result.side]))
    components: list[Json] = [
        {"code": _concept(name), "valueCodeableConcept": _concept(value)} for name, value in details
    ]
    for measured in observations.measurements(report):
        unit = {"unit": measured.unit.meaning, "system": _SYSTEMS["UCUM"]}
        quantity = {"value": measured.value, **unit, "code": measured.unit.value}
        components.append({"code": _concept(measured.concept), "valueQuantity": quantity})
    content: Json = {
        "category": [_term("observation-category", "imaging")],
        "bodySite": _concept(report.pipeline.site),
        "device": {"display": " ".join(report.algorithm)},
        "note": [{"text": remark} for remark in observations.remarks(report)],
        "component": components,
    }
    flag = observations.ABNORMAL_FLAGS.get(report.statement.urgency)
    if result.label:
        answer = dict(observations.evaluations(report)).get(report.pipeline.concept)
        content["valueCodeableConcept"] = {**(_concept(answer) if answer else {}), "text": summary}
    else:
        flag = "IND"
        content["dataAbsentReason"] = {**_term("data-absent-reason", "unknown"), "text": summary}
    content["interpretation"] = [_term("v3-ObservationInterpretation", flag)] if flag else []
    return {key: value for key, value in content.items() if value}  # FHIR has no empty arrays.


def _search(kind: str, system: str, value: str) -> str:
    """In a search, a comma means "or" unless it is escaped (R4 3.1.1.4.19)."""
    token = "|".join(re.sub(r"([\\,$|])", r"\\\1", part) for part in (system, value))
    return f"{kind}?{urlencode({'identifier': token})}"


def _concept(code: Code) -> Json:
    return {"coding": [{"system": _SYSTEMS[code.scheme], "code": code.value}], "text": code.meaning}


def _term(system: str, code: str) -> Json:
    return {"coding": [{"system": f"{_HL7}/{system}", "code": code}]}
