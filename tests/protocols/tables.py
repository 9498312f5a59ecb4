"""The tables in the docs that come from the code. To rewrite them:

python -m tests.protocols.tables
"""

import re
from pathlib import Path

from pydicom import uid

from condyle.api.stow import MOST_PARTS
from condyle.delivery.caller import SENT_CLASSES, SENT_SYNTAXES
from condyle.dimse.wire import MAX_PDU_BYTES
from condyle.fetch.query import FIND
from condyle.fetch.retrieval import GET, MOVE
from condyle.receive.status import StoreStatus
from condyle.reports import identity, observations, oru
from condyle.reports.fhir import PRIVATE_SYSTEM
from condyle.settings import Limits
from condyle_models.imaging.kinds import KINDS
from condyle_models.imaging.pixels import MAX_FRAME_PIXELS, MAX_FRAMES, TRANSFER_SYNTAXES
from condyle_models.registry import PIPELINES
from tests.support.sites import finding

PAGES = [Path(__file__).parents[2] / "docs" / name for name in ("conformance.md", "reports.md")]
_TABLE = re.compile(r"<!-- table: ([\w ]+) -->\n(?:\|.*\n)*")
_STATUSES = {
    StoreStatus.SUCCESS: "The object is on the disk, was there before, or is of no use to Condyle",
    StoreStatus.NOT_ASKED_FOR: "STOW-RS and fetching only: it is not of the study that was named",
    StoreStatus.INVALID_INSTANCE: "A UID is empty, too long, or not digits and dots",
    StoreStatus.UNRECOGNISED_OPERATION: "The request is neither C-STORE nor C-ECHO",
    StoreStatus.OUT_OF_RESOURCES: "The disk is nearly full, or the database is away: send again",
    StoreStatus.CANNOT_UNDERSTAND: "The header cannot be read",
    StoreStatus.PAST_LIMIT: "The object or its series is past a limit",
    StoreStatus.SYNTAX_NOT_SUPPORTED: "STOW-RS only: Condyle does not decode its transfer syntax",
}


def _named(uids):
    return [(uid.UID(one).name, one) for one in uids]


def _private_codes():
    """Every code that any label can bring, with every knee fault and source of scale."""
    codes = [observations.NO_RESULT]
    for name, pipeline in PIPELINES.items():
        codes.append(pipeline.concept)
        for label in pipeline.labels:
            for scale in ("calibrated", "detector", "estimated"):
                found = finding(name, label)
                found.attributes.update(scale=scale, faults="rotation, tilt, joint cut off")
                found.measurements.update(rotation_deg=1, tilt_deg=1)
                statement = pipeline.describe(found)
                codes += [code for pair in statement.evaluations for code in pair]
                codes += [measured.concept for measured in statement.measurements]
    own = {code for code in codes if code.scheme == observations.PRIVATE_SCHEME}
    return sorted((f"`{code.value}`", code.meaning) for code in own)


def _tables():
    limits, fields = Limits(), {**oru.DEFAULT_FIELDS, **oru.FIXED_FIELDS}
    order = sorted(fields, key=lambda f: (["MSH", "PID", "OBR", "OBX"].index(f[:3]), int(f[4:])))
    return {
        "identity": [
            ("Item", "Value"),
            ("Implementation Class UID", identity.IMPLEMENTATION_UID),
            ("Manufacturer", identity.MANUFACTURER),
            ("Device Observer UID", identity.DEVICE_UID),
            ("Largest PDU that the listener announces", f"{MAX_PDU_BYTES:,} bytes"),
        ],
        "analysed": [
            ("SOP class", "UID", "Analysed as"),
            *((*row, KINDS[row[1]].replace("mr", "MR")) for row in _named(KINDS)),
        ],
        "syntaxes": [("Transfer syntax", "UID"), *_named(TRANSFER_SYNTAXES)],
        "statuses": [("Status", "Meaning"), *((f"{s:04X}", _STATUSES[s]) for s in StoreStatus)],
        "limits": [
            ("Limit", "Default", "Setting under `[limits]`"),
            ("Size of an object, inflated if deflated", f"{limits.object_mb:,} MB", "`object_mb`"),
            ("Associations at once; and so for uploads", limits.associations, "`associations`"),
            ("Silence of a sender", f"{limits.idle_s:g} s", "`idle_s`"),
            ("Free disk space kept", f"{limits.min_free_mb:,} MB", "`min_free_mb`"),
            ("Pixels in a frame", f"{MAX_FRAME_PIXELS:,}", "fixed"),
            ("Frames in an object, and slices in a series", f"{MAX_FRAMES:,}", "fixed"),
            ("Parts in an upload", f"{MOST_PARTS:,}", "fixed"),
        ],
        "sent": [("SOP class or transfer syntax", "UID"), *_named(SENT_CLASSES + SENT_SYNTAXES)],
        "fetching": [("SOP class", "UID"), *_named((FIND, GET, MOVE))],
        "hl7 fields": [
            ("Field", "Content", "Can be mapped"),
            *((f, f"`{fields[f]}`", "no" if f in oru.FIXED_FIELDS else "yes") for f in order),
        ],
        "schemes": [
            ("In", "The scheme is"),
            ("DICOM and HL7", f"`{observations.PRIVATE_SCHEME}`"),
            ("FHIR", f"`{PRIVATE_SYSTEM}`"),
        ],
        "private codes": [("Code", "Meaning"), *_private_codes()],
    }


def current(page):
    """A page's text, with each marked table as the code has it."""
    tables = _tables()

    def render(match):
        head, *rows = tables[match[1]]
        lines = (f"| {' | '.join(map(str, row))} |\n" for row in (head, ["---"] * len(head), *rows))
        return f"<!-- table: {match[1]} -->\n{''.join(lines)}"

    return _TABLE.sub(render, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page), encoding="utf-8")
