"""An HL7 v2.5.1 ORU^R01 message: a preliminary result under Condyle's own filler number."""

from __future__ import annotations

import re
from base64 import b32encode
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from string import Template
from typing import TYPE_CHECKING
from uuid import UUID, uuid5

from condyle.reports import observations
from condyle_models.pipeline import Code

if TYPE_CHECKING:
    from condyle.reports.report import Report

# What a site may change. OBX stands for the first one, which carries the finding.
DEFAULT_FIELDS = {
    "MSH-3": "CONDYLE",
    "MSH-7": "$reported_at",
    "MSH-11": "$processing_id",
    "MSH-12": "2.5.1",
    "PID-1": "1",
    "PID-3": "$patient_id^^^$patient_issuer",
    "PID-5": "$patient_name",
    "PID-7": "$birth_date",
    "PID-8": "$sex",
    "OBR-1": "1",
    "OBR-4": "$code",
    "OBR-7": "$examined_at",
    "OBR-18": "$accession",
    "OBR-22": "$reported_at",
    "OBR-24": "RAD",
    "OBX-2": "TX",
    "OBX-3": "$code",
    "OBX-5": "$summary",
    "OBX-8": "$flag",
    "OBX-17": "$algorithm",
}
# What keeps the message readable, acknowledged, and apart from a radiologist's report.
FIXED_FIELDS = {
    "MSH-2": "^~\\&",
    "MSH-9": "ORU^R01^ORU_R01",
    "MSH-10": "$control_id",
    "MSH-18": "UNICODE UTF-8",
    "OBR-3": "$filler_number^CONDYLE",
    "OBR-25": "P",
    "OBX-1": "1",
    "OBX-4": "1",
    "OBX-11": "P",
}
_SEGMENTS = ("MSH", "PID", "PV1", "ORC", "OBR", "OBX")
_STUDY = Code("110180", "DCM", "Study Instance UID")
_ESCAPES = str.maketrans({c: f"\\{name}\\" for c, name in zip("|^~&\\", "FSRTE", strict=True)})
_LINE_BREAKS_AND_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


@dataclass(frozen=True)
class Values:
    """What a field may name with a `$`, each already escaped."""

    accession: str
    algorithm: str
    birth_date: str
    code: str
    control_id: str
    examined_at: str
    filler_number: str
    flag: str
    label: str
    patient_id: str
    patient_issuer: str
    patient_name: str
    pipeline: str
    processing_id: str
    reported_at: str
    sender: str
    sex: str
    side: str
    study_uid: str
    summary: str


def check_field(field: str, template: str) -> None:
    """Raise `ValueError` unless a site may map the field so."""
    if field == "MSH-1" or field in FIXED_FIELDS:
        raise ValueError(f"{field} is fixed")
    if not re.fullmatch(rf"({'|'.join(_SEGMENTS)})-[1-9][0-9]?", field):
        raise ValueError(f"{field} is not a field of {', '.join(_SEGMENTS)}, such as OBR-2")
    if "|" in template or _LINE_BREAKS_AND_CONTROLS.search(template):
        raise ValueError(f"{field} holds a field separator or a control character")
    known, parsed = [value.name for value in fields(Values)], Template(template)
    if not parsed.is_valid() or set(parsed.get_identifiers()) - set(known):
        raise ValueError(f"{field} may name only ${', $'.join(known)}")


def control_id(report: Report) -> str:
    return _token(report.result.uuid, "control id", 20)


def oru(report: Report, mapped: Mapping[str, str]) -> str:
    values = asdict(_values(report))
    segments: dict[str, dict[int, str]] = {name: {} for name in _SEGMENTS}
    for field, template in {**DEFAULT_FIELDS, **mapped, **FIXED_FIELDS}.items():
        name, position = field.split("-")
        segments[name][int(position)] = Template(template).substitute(values).rstrip("^")
    lines = [_segment(name, content) for name, content in segments.items() if content]
    for number, (kind, concept, value, unit) in enumerate(_details(report), start=2):
        # The sub-id tells apart the observations that share a code.
        ids = {1: str(number), 2: kind, 3: _coded(concept), 4: str(number)}
        lines.append(_segment("OBX", {**ids, 5: value, 6: unit, 11: "P"}))
    return "".join(f"{line}\r" for line in lines)


def _values(report: Report) -> Values:
    header, result = report.header, report.result
    study_time = str(header.StudyTime).partition(".")[0]
    return Values(
        accession=_text(header.AccessionNumber),
        algorithm=_coded(Code(result.pipeline or "", "L", " ".join(report.algorithm))),
        birth_date=header.PatientBirthDate,
        code=_coded(report.pipeline.concept),
        control_id=control_id(report),
        examined_at=f"{header.StudyDate}{study_time}" if header.StudyDate else "",
        filler_number=_token(observations.first_revision(report).uuid, "filler number", 14),
        flag=observations.ABNORMAL_FLAGS.get(report.statement.urgency, ""),
        label=_text(result.label or observations.NO_RESULT.value),
        patient_id=_text(header.PatientID),
        patient_issuer=_text(header.get("IssuerOfPatientID", "")),
        patient_name=_name(str(header.PatientName)),
        pipeline=report.pipeline.name,
        processing_id="T" if result.test else "P",
        reported_at=f"{result.created_at.astimezone():%Y%m%d%H%M%S%z}",
        sender=_text(result.sender),
        sex=header.PatientSex,
        side=result.side or "",
        study_uid=_text(header.StudyInstanceUID),
        summary=_text(observations.summary(report)),
    )


def _details(report: Report) -> Iterator[tuple[str, Code, str, str]]:
    """Value type, concept, value and unit of each observation after the first."""
    for concept, answer in observations.evaluations(report):
        yield "CE", concept, _coded(answer), ""
    if report.result.side:
        yield "CE", observations.LATERALITY, _coded(observations.SIDES[report.result.side]), ""
    for measured in observations.measurements(report):
        yield "NM", measured.concept, f"{measured.value:.2f}", _coded(measured.unit)
    for remark in observations.remarks(report):
        yield "TX", observations.COMMENT, _text(remark), ""
    yield "ST", _STUDY, _text(report.header.StudyInstanceUID), ""


def _segment(name: str, content: Mapping[int, str]) -> str:
    first = 2 if name == "MSH" else 1  # MSH-1 is the separator itself.
    return "|".join([name, *(content.get(n, "") for n in range(first, max(content) + 1))])


def _name(person: str) -> str:
    """DICOM's PN as XPN: prefix and suffix change places, and each spelling is a repetition."""
    spellings = []
    for spelling, representation in zip(person.split("="), "AIP", strict=False):
        family, given, middle, prefix, suffix, *_ = map(_text, [*spelling.split("^", 4), *[""] * 4])
        if spelling.strip("^ "):
            parts = [
                family,
                given,
                middle,
                suffix,
                prefix,
                "",
                "",
                representation * ("=" in person),
            ]
            spellings.append("^".join(parts).rstrip("^"))
    return "~".join(spellings) or "^^^^^^U"  # The field is required: a name of unspecified type.


def _coded(code: Code) -> str:
    return "^".join(map(_text, (code.value, code.meaning, code.scheme)))


def _text(value: str) -> str:
    """Chapter 2.7. python-hl7's own escaping turns what is not ASCII into hexadecimal."""
    if value == '""':  # It would tell the receiver to delete what it has.
        return "\\X2222\\"
    return _LINE_BREAKS_AND_CONTROLS.sub(" ", value).translate(_ESCAPES)


def _token(result: UUID, role: str, length: int) -> str:
    return b32encode(uuid5(result, role).bytes).decode()[:length]
