"""A result as JSON, signed as Standard Webhooks specifies."""

from __future__ import annotations

import base64
import hmac
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar, Literal
from uuid import UUID, uuid4

from pydantic import SecretStr, field_validator

from condyle.delivery.destination import Destination, Send
from condyle.delivery.web import WebPeer
from condyle.reports import observations

if TYPE_CHECKING:
    import httpx

    from condyle.reports.report import Report

_LEAST_KEY_BYTES = 24


class WebhookDestination(WebPeer, Destination):
    alerts: ClassVar[bool] = True

    kind: Literal["webhook"]
    secret: SecretStr

    @field_validator("secret")
    @classmethod
    def _long_enough(cls, secret: SecretStr) -> SecretStr:
        with suppress(ValueError):
            if len(_key(secret)) >= _LEAST_KEY_BYTES:
                return secret
        raise ValueError(
            f"needs {_LEAST_KEY_BYTES} bytes or more in Base64: use `openssl rand -base64 32`"
        )

    @contextmanager
    def connect(self, own_ae_title: str) -> Iterator[Send]:
        with self.client() as client:
            yield lambda report, _: self._post(client, report.result.uuid, _event(report))

    def echo(self, own_ae_title: str) -> None:
        with self.client() as client:
            self._post(client, uuid4(), {"type": "ping"})

    def _post(self, client: httpx.Client, message_id: UUID, event: dict[str, Any]) -> None:
        body, sent_at = json.dumps(event), int(time.time())
        digest = hmac.digest(_key(self.secret), f"{message_id}.{sent_at}.{body}".encode(), "sha256")
        headers = {
            "Content-Type": "application/json",
            "webhook-id": str(message_id),
            "webhook-timestamp": str(sent_at),
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }
        self.request(client, "POST", content=body, headers=headers)


def _key(secret: SecretStr) -> bytes:
    return base64.b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)


def _event(report: Report) -> dict[str, Any]:
    """It carries what finds the study, and neither name nor birth date."""
    result, study = report.result, report.result.study
    return {
        "type": "result.revised" if report.revises else "result.created",
        "timestamp": result.created_at.isoformat(),
        "data": {
            "id": result.id,
            "revises_id": report.revises.id if report.revises else None,
            **result.finding.model_dump(mode="json"),
            "summary": observations.summary(report),
            "urgency": report.statement.urgency.name.lower(),
            "side": result.side,
            "test": result.test,
            "room": result.sender,
            "source": result.instance.sop_uid,
            "study_instance_uid": study.uid,
            "accession_number": study.accession,
            "patient_id": study.patient_id,
            "patient_issuer": study.patient_issuer,
        },
    }
