"""What a site may set under `[pipelines.knee]`."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from condyle_models.pipeline import Options

LIMITS = ("accept_up_to_mm", "reject_from_mm")


class KneeOptions(Options):
    """No standard says how far apart the condyles may be, so the limits are the site's."""

    accept_up_to_mm: float = Field(5.0, gt=0, allow_inf_nan=False)
    reject_from_mm: float = Field(8.0, gt=0, allow_inf_nan=False)
    adult_from_years: float = Field(18.0, ge=0, allow_inf_nan=False)

    def over(self, calibration: Mapping[str, float]) -> "KneeOptions":
        """With the limits of a tuned model's card, unless the site has set either limit."""
        if self.model_fields_set & set(LIMITS):
            return self
        return self.model_copy(update={k: calibration[k] for k in LIMITS if k in calibration})

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.accept_up_to_mm >= self.reject_from_mm:
            raise ValueError("accept_up_to_mm must be less than reject_from_mm")
        return self
