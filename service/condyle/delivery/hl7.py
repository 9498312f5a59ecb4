"""An ORU^R01 over MLLP, delivered once the receiver has acknowledged its control id."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Literal

import hl7
from pydantic import Field, field_validator

from condyle.delivery import mllp
from condyle.delivery.destination import (
    ANSWER_TIMEOUT_S,
    CONNECT_TIMEOUT_S,
    DeliveryError,
    Record,
    RefusedError,
    Send,
)
from condyle.reports import oru
from condyle.section import ClientTls, Port

if TYPE_CHECKING:
    from condyle.reports.report import Report

# Chapter 2.9: an error (AE) is about this message; a reject (AR) is about the receiver's state.
_ACCEPTED, _ABOUT_THE_MESSAGE, _ABOUT_THE_RECEIVER = ("AA", "CA"), ("AE", "CE"), ("AR", "CR")


class Hl7Destination(Record):
    """`fields` maps a field such as "OBR-2" to a template such as "$accession"."""

    kind: Literal["hl7"]
    host: str
    port: Port
    tls: ClientTls | None = None
    fields: dict[str, str] = Field(default_factory=dict)

    @field_validator("fields")
    @classmethod
    def _mappable(cls, fields: dict[str, str]) -> dict[str, str]:
        for field, template in fields.items():
            oru.check_field(field, template)
        return fields

    def connect(self, own_ae_title: str) -> AbstractContextManager[Send]:
        return nullcontext(self._send)

    def echo(self, own_ae_title: str) -> None:
        with self._connection():
            pass

    def _send(self, report: Report, part: str) -> None:
        """Each message has its own connection, since many receivers close after one."""
        self.require_patient_id(report)
        message, control_id = oru.oru(report, self.fields), oru.control_id(report)
        with self._connection() as connection:
            connection.sendall(mllp.frame(message))
            answers = map(_acknowledgement, mllp.read_frames(connection, ANSWER_TIMEOUT_S))
            code = next((code for code, about in answers if about == control_id), None)
        # The receiver's own words are left out: they may quote the patient.
        if code in _ABOUT_THE_MESSAGE:
            raise RefusedError(f"the receiver answered {code}: it found an error in the message")
        if code in _ABOUT_THE_RECEIVER:
            raise DeliveryError(f"the receiver answered {code}: it cannot take the message")
        if code not in _ACCEPTED:
            raise DeliveryError("the receiver did not acknowledge the message's control id")

    @contextmanager
    def _connection(self) -> Iterator[socket.socket]:
        try:
            with socket.create_connection((self.host, self.port), CONNECT_TIMEOUT_S) as plain:
                tls = self.tls.context() if self.tls else None
                with tls.wrap_socket(plain, server_hostname=self.host) if tls else plain as ready:
                    yield ready
        except OSError as error:
            where = f"{self.host}:{self.port}{' over TLS' if self.tls else ''}"
            raise DeliveryError(f"no answer from {where}: {error.strerror or error}") from error


def _acknowledgement(answer: str) -> tuple[str, str]:
    """MSA-1 and MSA-2. Some receivers end their segments with a line feed."""
    try:
        segment = hl7.parse("\r".join(filter(None, answer.splitlines()))).segment("MSA")
        return str(segment(1)), str(segment(2))
    except (hl7.HL7Exception, LookupError, AssertionError) as error:
        raise DeliveryError("the receiver's answer is not an HL7 acknowledgement") from error
