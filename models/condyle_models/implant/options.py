"""What a site may set under `[pipelines.implant]`."""

import re
from typing import Self

from pydantic import DirectoryPath, FilePath, field_validator

from condyle_models.pipeline import Options


class ImplantOptions(Options):
    """Without either setting, every routed film is judged against the shipped references.

    Attributes:
        order_pattern: A regular expression that a film's order must hold, in any letter case.
        enrolled: Tables of `file,label,group` that list the site's films of known implants.
    """

    order_pattern: str | None = None
    enrolled: tuple[FilePath | DirectoryPath, ...] = ()

    @field_validator("order_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from error
        return pattern

    def for_validation(self) -> Self:
        """An exported film has no order, and an enrolled one would vouch for itself."""
        return type(self)()

    def wants(self, order: str) -> bool:
        return bool(re.search(self.order_pattern or "", order, re.IGNORECASE | re.MULTILINE))
