import socket
import threading
from contextlib import contextmanager

import hl7
import pytest
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.mllp import AbstractHandler, MLLPServer
from hl7apy.parser import parse_message
from pydantic import ValidationError

from condyle.cli.showcase import free_port
from condyle.delivery import hl7 as destination_module
from condyle.delivery.destination import DeliveryError, RefusedError
from condyle.delivery.hl7 import Hl7Destination
from condyle.modality.ris import SmallRis
from condyle.reports.oru import control_id, oru
from condyle.store.tables import Delivery
from tests.protocols.reporting import deliver, gather, report_of, revised
from tests.support.sites import open_site, rows


def ris_at(port, **more):
    return Hl7Destination(name="ris", kind="hl7", host="127.0.0.1", port=port, **more)


def validated(text):
    """The message, once hl7apy has found it to be a strictly valid ORU^R01."""
    message = parse_message(text, validation_level=VALIDATION_LEVEL.STRICT)
    assert (message.name, message.version) == ("ORU_R01", "2.5.1")
    assert message.validate()
    return hl7.parse(text)


def acknowledgement(code, about, end="\r"):
    segments = ("MSH|^~\\&|RIS||||20260101||ACK^R01|1|P|2.5.1", f"MSA|{code}|{about}|DOE^JANE")
    return f"\x0b{end.join(segments)}{end}\x1c\r"


@contextmanager
def answering(answer, *, closes=True):
    """A receiver that gives one answer, a byte at a time."""

    def serve():
        with server.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not connection.recv(1 << 16).endswith(b"\x1c\r"):
                pass
            for byte in answer.encode("latin-1"):
                connection.sendall(bytes([byte]))
            if not closes:
                connection.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve)
        thread.start()
        yield ris_at(server.getsockname()[1])
        thread.join()


@pytest.mark.parametrize(
    ("pipeline", "label", "flag"),
    [
        ("acl", "complete", "AA"),
        ("acl", "partial", "A"),
        ("acl", "normal", "N"),
        ("acl", None, ""),
        ("implant", "Depuy", ""),
        ("knee", "reject", "A"),
    ],
)
def test_a_finding_is_a_valid_preliminary_message_with_its_flag(site, pipeline, label, flag):
    report = report_of(site, pipeline, label, PatientID="P1", AccessionNumber="A1")
    message = validated(oru(report, {}))
    assert [message[key] for key in ("PID.3", "OBR.18", "OBR.25")] == ["P1", "A1", "P"]
    assert (message["OBX.3"], message["OBX.8"]) == (report.pipeline.concept.value, flag)
    assert message["OBX.5"] == f"{report.statement.headline}. Left. AI result, not reviewed."
    assert {str(obx(11)) for obx in message.segments("OBX")} == {"P"}
    assert ("NO-RESULT" in str(message)) == (label is None)


def test_hl7apys_server_receives_it(site):
    received = []

    class Handler(AbstractHandler):
        def reply(self):
            received.append(self.incoming_message)
            return acknowledgement("AA", parse_message(self.incoming_message).msh.msh_10.value)

    with MLLPServer("127.0.0.1", 0, {"ORU^R01^ORU_R01": (Handler,)}) as server:
        threading.Thread(target=server.handle_request).start()
        deliver(ris_at(server.server_address[1]), report_of(site, PatientName="Müller^Jörg"))
    assert validated(received[0])["PID.5.1.2"] == "Jörg"


def test_a_retry_is_the_same_message(site):
    report = report_of(site)
    with SmallRis() as ris:
        deliver(ris_at(ris.port), report)
        deliver(ris_at(ris.port), gather(site, report.result))
    assert ris.received == [oru(report, {})] * 2


def test_a_revision_keeps_its_filler_number_under_a_new_control_id(site):
    first, second, other = (validated(oru(r, {})) for r in (*revised(site), report_of(site)))
    assert first["OBR.3"] == second["OBR.3"] != other["OBR.3"]
    assert first["MSH.10"] != second["MSH.10"]
    assert second["OBX.5"].startswith("REVISED Suspected complete")


def test_test_mode_is_stamped(tmp_path):
    message = validated(oru(report_of(open_site(tmp_path, test_mode=True)), {}))
    assert (message["MSH.11"], message["OBX.5"][:5]) == ("T", "TEST ")


@pytest.mark.parametrize(
    "hostile", ["a|b~c&d", "x\rOBX|9|TX|", "x\ny\x1c\x0b\u2028z", "<script>", '""', "$flag"]
)
def test_hostile_text_stays_text(site, hostile):
    plain = hl7.parse(oru(report_of(site), {}))
    report = report_of(site, PatientName=f"{hostile}^Ann", PatientID=f"1^{hostile}")
    text = oru(report, {})
    message = validated(text)
    assert [str(segment[0]) for segment in message] == [str(segment[0]) for segment in plain]
    assert len(text.splitlines()) == len(plain)
    assert '|""^' not in text
    shown = "".join(letter if letter.isprintable() else " " for letter in hostile)
    assert [message[f"PID.5.1.{part}"] for part in (1, 2)] == [shown, "Ann"]
    assert message["PID.3"] == f"1^{shown}"


@pytest.mark.parametrize(
    ("character_set", "name", "expected"),
    [
        ("ISO_IR 100", "Buc^Jérôme^M^Dr^Jr", "Buc^Jérôme^M^Jr^Dr"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎", "Yamada^Tarou^^^^^^A~山田^太郎^^^^^^I"),
        ("ISO_IR 192", "", "^^^^^^U"),
    ],
)
def test_names_arrive_intact(site, character_set, name, expected):
    report = report_of(site, SpecificCharacterSet=character_set, PatientName=name)
    assert str(validated(oru(report, {})).segment("PID")(5)) == expected


def test_fields_can_be_mapped(site):
    fields = {"MSH-5": "RIS", "PV1-2": "O", "OBR-2": "$accession^RAD", "OBR-18": ""}
    report = report_of(site, AccessionNumber="A^1")
    message = validated(oru(report, ris_at(1, fields=fields).fields))
    keys = ("MSH.5", "PV1.2", "OBR.2.1.1", "OBR.2.1.2", "OBR.18")
    assert [message[key] for key in keys] == ["RIS", "O", "A^1", "RAD", ""]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"OBR-25": "F"}, "is fixed"),
        ({"OBR-3": "$accession"}, "is fixed"),
        ({"ZZZ-1": "x"}, "not a field"),
        ({"OBR-2": "a|b"}, "separator"),
        ({"OBR-2": "$acession"}, "may name only"),
    ],
)
def test_a_bad_mapping_is_refused_with_its_cause(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        ris_at(1, fields=fields)


@pytest.mark.parametrize(
    "answer",
    [
        acknowledgement("CA", "{}"),
        acknowledgement("AA", "{}", end="\r\n"),
        acknowledgement("AE", "EARLIER") + acknowledgement("AA", "{}").replace("RIS", "RÖNTGEN"),
    ],
)
def test_an_acknowledgement_of_the_control_id_is_a_delivery(site, answer):
    report = report_of(site)
    with answering(answer.format(control_id(report)), closes=False) as ris:
        deliver(ris, report)


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        (acknowledgement("AE", "{}"), RefusedError, "answered AE"),
        (acknowledgement("AR", "{}"), DeliveryError, "answered AR"),
        (acknowledgement("AA", "ANOTHER"), DeliveryError, "did not acknowledge"),
        ("", DeliveryError, "did not acknowledge"),
        ("\x0bOK\x1c\r", DeliveryError, "not an HL7 acknowledgement"),
        ("\x0bMSH\x1c\r", DeliveryError, "not an HL7 acknowledgement"),
    ],
)
def test_any_other_answer_is_not(site, answer, kind, cause):
    report = report_of(site)
    with answering(answer.format(control_id(report))) as ris, pytest.raises(kind) as raised:
        deliver(ris, report)
    assert raised.type is kind
    assert cause in str(raised.value)
    assert "DOE" not in str(raised.value)


def test_a_silent_receiver_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(destination_module, "ANSWER_TIMEOUT_S", 0.1)
    with answering("", closes=False) as ris, pytest.raises(DeliveryError, match="timed out"):
        deliver(ris, report_of(site))


def test_echo_finds_a_receiver_that_is_away():
    with SmallRis() as ris:
        ris_at(ris.port).echo("CONDYLE")
    with pytest.raises(DeliveryError, match="refused"):
        ris_at(free_port()).echo("CONDYLE")


def test_a_result_without_a_patient_id_is_not_sent(site):
    with SmallRis() as ris, pytest.raises(RefusedError, match="no Patient ID"):
        deliver(ris_at(ris.port), report_of(site, PatientID=""))
    assert ris.received == []


@pytest.mark.parametrize(
    ("pipelines", "found", "attributes", "sent"),
    [
        (None, ("acl", "complete"), {}, True),
        (None, ("acl", "complete"), {"StudyDate": "20150101"}, False),
        (None, ("knee", "reject"), {}, False),
        (["knee"], ("knee", "reject"), {}, True),
    ],
)
def test_old_studies_and_room_verdicts_change_no_worklist(
    tmp_path, pipelines, found, attributes, sent
):
    site = open_site(tmp_path, destinations=[ris_at(1, pipelines=pipelines)])
    report_of(site, *found, **attributes)
    assert len(rows(site, Delivery)) == sent
