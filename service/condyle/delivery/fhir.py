"""A DiagnosticReport with its Observation, as one FHIR R4 transaction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from condyle.delivery.destination import DeliveryError, Record, Send
from condyle.delivery.web import WebPeer

if TYPE_CHECKING:
    import httpx

    from condyle.reports.report import Report

_HEADERS = dict.fromkeys(("Accept", "Content-Type"), "application/fhir+json")


class FhirDestination(WebPeer, Record):
    """`url` is the server's base.

    Attributes:
        patient_systems: The server's identifier system for each Issuer of Patient ID, with ""
            for images that name no issuer.
    """

    kind: Literal["fhir"]
    patient_systems: dict[str, str] = Field(default_factory=dict)

    @contextmanager
    def connect(self, own_ae_title: str) -> Iterator[Send]:
        with self.client() as client:
            yield lambda report, _: self._send(client, report)

    def echo(self, own_ae_title: str) -> None:
        with self.client() as client:
            answer = self.request(client, "GET", "metadata", headers=_HEADERS)
        _expect(answer, "resourceType", "CapabilityStatement")

    def _send(self, client: httpx.Client, report: Report) -> None:
        from condyle.reports.fhir import transaction  # It brings pydicom, which settings need not.

        self.require_patient_id(report)
        bundle = transaction(report, self.patient_systems)
        answer = self.request(client, "POST", json=bundle, headers=_HEADERS)
        _expect(answer, "type", "transaction-response")


def _expect(answer: httpx.Response, key: str, value: str) -> None:
    """A proxy's sign-in page is a 200 too."""
    with suppress(ValueError, AttributeError):
        if answer.json().get(key) == value:
            return
    raise DeliveryError(f"the server's answer is not a FHIR {value}")
