"""The bundles in use, and the mode that each runs in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from condyle_models.errors import CondyleError
from condyle_models.finding import Evidence
from condyle_models.runtime.bundle import CARD_FILE, Bundle

if TYPE_CHECKING:
    from condyle_models.runtime.network import Compute

SHIPPED = Path(__file__).parents[1] / "bundles"


class Mode(StrEnum):
    LIVE = "live"
    SHADOW = "shadow"


@dataclass(frozen=True)
class Shelf:
    bundles: Mapping[str, Bundle]
    test_mode: bool = False

    @classmethod
    def open(
        cls,
        folders: Iterable[Path] = (),
        *,
        test_mode: bool = False,
        compute: Compute | None = None,
    ) -> Shelf:
        """The shipped bundles, each replaced by one of the same name among `folders`."""
        shipped = sorted(card.parent for card in SHIPPED.glob(f"*/{CARD_FILE}"))
        bundles = (Bundle.open(folder, compute) for folder in (*shipped, *folders))
        return cls({bundle.card.name: bundle for bundle in bundles}, test_mode)

    def __contains__(self, name: str) -> bool:
        return name in self.bundles

    def __getitem__(self, name: str) -> Bundle:
        if name not in self.bundles:
            raise CondyleError(f"there is no {name} model")
        return self.bundles[name]

    def mode(self, name: str) -> Mode:
        validated = self[name].card.evidence is Evidence.VALIDATED
        return Mode.LIVE if validated or self.test_mode else Mode.SHADOW
