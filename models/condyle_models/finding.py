"""What a model says about one image or series: the public result format."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator


class Status(StrEnum):
    OK = "ok"
    ABSTAINED = "abstained"
    NOT_APPLICABLE = "not_applicable"
    FAILED = "failed"


class Evidence(StrEnum):
    VALIDATED = "validated"
    UNVALIDATED = "unvalidated"


class ModelReference(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    version: str
    evidence: Evidence


class Finding(BaseModel):
    """A label, or the reason that there is none. Both at once, or a NaN, cannot be built."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    pipeline: str | None = None
    status: Status
    label: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = {}
    measurements: dict[str, float] = {}
    attributes: dict[str, str] = {}
    reason: str | None = None
    model: ModelReference | None = None

    @model_validator(mode="after")
    def _label_or_reason(self) -> Self:
        if (self.status is Status.OK) != (self.label is not None):
            raise ValueError("a finding has a label exactly when its status is ok")
        if self.status is not Status.OK and not self.reason:
            raise ValueError("a finding without a label needs a reason")
        return self

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(status=Status.NOT_APPLICABLE, reason=reason)

    @classmethod
    def failed(cls, reason: str) -> Self:
        return cls(status=Status.FAILED, reason=reason)
