"""A site's own bundles, and which of them it has promoted.

They are files in the data folder, not rows, so that `condyle analyze` needs no database.
"""

import os
import re
import shutil
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from condyle_models.errors import CondyleError
from condyle_models.finding import Evidence
from condyle_models.runtime.bundle import CARD_FILE, Bundle
from condyle_models.runtime.shelf import Shelf

# For each model, the versions promoted and not rolled back, oldest first.
_PROMOTIONS = TypeAdapter(dict[str, list[str]])


class ModelFolder:
    """Changes are made inside a database write, which keeps two from being made at once."""

    def __init__(self, data_dir: Path) -> None:
        self._root = data_dir / "models"
        self._record = self._root / "promoted.json"

    def bundles(self) -> list[Bundle]:
        return [Bundle.open(card.parent) for card in sorted(self._root.glob(f"*/*/{CARD_FILE}"))]

    def in_use(self) -> list[Path]:
        promotions = self._promotions().items()
        return [self._root / name / versions[-1] for name, versions in promotions if versions]

    def add(self, bundle: Bundle) -> None:
        """Keep a copy. A version names one set of weights for good, since reports cite it."""
        name, version = bundle.card.name, bundle.card.version
        shipped = Shelf.open()[name].card.version
        if not re.fullmatch(r"\w[\w.-]{0,31}", version, re.ASCII):
            raise CondyleError("a version is up to 32 letters, digits, dots and hyphens")
        target = self._root / name / version
        if version == shipped or target.exists():
            raise CondyleError(f"there is already a {name} {version}: train with another --version")
        partial = self._root / ".partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        for file in bundle.card.checksums:
            (partial / Path(file).name).write_bytes(bundle.read(file))
        shutil.copy(bundle.folder / CARD_FILE, partial)
        target.parent.mkdir(exist_ok=True)
        partial.rename(target)

    def promote(self, name: str, version: str) -> None:
        cards = {(bundle.card.name, bundle.card.version): bundle.card for bundle in self.bundles()}
        if (name, version) not in cards:
            raise CondyleError(f"{name} {version} has not been added: see `condyle models list`")
        card = cards[name, version]
        if card.evidence is not Evidence.VALIDATED:
            missed = [f"{f.name} ({f.data} data)" for f in card.figures if f.gates and not f.passes]
            reason = "; ".join(missed) or "its card has no gate"
            raise CondyleError(f"{name} {version} has not passed its release gate: {reason}")
        promotions = self._promotions()
        if promotions.setdefault(name, [])[-1:] != [version]:
            promotions[name].append(version)
            self._save(promotions)

    def roll_back(self, name: str) -> str:
        """Go back to what was in use before the last promotion. Returns the version given up."""
        promotions = self._promotions()
        if not promotions.get(name):
            raise CondyleError(f"no {name} model has been promoted, so there is none to roll back")
        version = promotions[name].pop()
        self._save(promotions)
        return version

    def _promotions(self) -> dict[str, list[str]]:
        try:
            return _PROMOTIONS.validate_json(self._record.read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValidationError) as error:
            raise CondyleError(f"cannot read {self._record}: {error}") from error

    def _save(self, promotions: dict[str, list[str]]) -> None:
        partial = self._record.with_suffix(".partial")
        partial.write_bytes(_PROMOTIONS.dump_json(promotions))
        os.sync()  # The bundle and the record reach the disk before the record takes effect.
        partial.replace(self._record)
