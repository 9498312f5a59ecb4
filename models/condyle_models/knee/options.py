"""What a site may set under `[pipelines.knee]`."""

from typing import Self

from pydantic import Field, model_validator

from condyle_models.pipeline import Options


class KneeOptions(Options):
    """No standard says how far apart the condyles may be, so the limits are the site's."""

    accept_up_to_mm: float = Field(5.0, gt=0, allow_inf_nan=False)
    reject_from_mm: float = Field(8.0, gt=0, allow_inf_nan=False)
    adult_from_years: float = Field(18.0, ge=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.accept_up_to_mm >= self.reject_from_mm:
            raise ValueError("accept_up_to_mm must be less than reject_from_mm")
        return self
