"""A site's own bundles, and the life of each: added, in shadow, promoted, rolled back.

They are files in the data folder, not rows, so that `condyle analyze` needs no database.
"""

import os
import re
import shutil
from pathlib import Path

from pydantic import BaseModel, ValidationError

from condyle_models.errors import CondyleError
from condyle_models.finding import Evidence
from condyle_models.registry import PIPELINES
from condyle_models.runtime.bundle import CARD_FILE, Bundle
from condyle_models.runtime.card import Card, Comparison
from condyle_models.runtime.shelf import Shelf

_LEAST_COMPARED = 20


class _Career(BaseModel):
    """Of one model's versions.

    Attributes:
        promoted: Those promoted and not rolled back, oldest first.
        comparisons: Every one made since a version was added.
    """

    promoted: list[str] = []
    shadow: str | None = None
    comparisons: list[Comparison] = []


class _Record(BaseModel):
    models: dict[str, _Career] = {}

    def of(self, name: str) -> _Career:
        return self.models.setdefault(name, _Career())


class ModelFolder:
    """Changes are made inside a database write, which keeps two from being made at once."""

    def __init__(self, data_dir: Path) -> None:
        self.root = data_dir / "models"
        self._file = self.root / "record.json"

    def bundles(self) -> list[Bundle]:
        return [Bundle.open(card.parent) for card in sorted(self.root.glob(f"*/*/{CARD_FILE}"))]

    def bundle(self, name: str, version: str) -> Bundle:
        for bundle in self.bundles():
            if (bundle.card.name, bundle.card.version) == (name, version):
                return bundle
        raise CondyleError(f"{name} {version} has not been added: see `condyle models list`")

    def in_use(self) -> list[Path]:
        careers = self._read().models.items()
        return [self.root / name / one.promoted[-1] for name, one in careers if one.promoted]

    def in_shadow(self) -> dict[str, Path]:
        careers = self._read().models.items()
        return {name: self.root / name / one.shadow for name, one in careers if one.shadow}

    def vacancy(self, name: str, version: str) -> Path:
        """A new version's folder. A version names its weights for good, since reports cite it."""
        if not re.fullmatch(r"\w[\w.-]{0,31}", version, re.ASCII):
            raise CondyleError("a version is up to 32 letters, digits, dots and hyphens")
        target = self.root / name / version
        if version == Shelf.open()[name].card.version or target.exists():
            raise CondyleError(f"there is already a {name} {version}: train with another --version")
        return target

    def add(self, bundle: Bundle) -> None:
        name, version = bundle.card.name, bundle.card.version
        target = self.vacancy(name, version)
        partial = self.root / ".partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        bundle.copy_files(partial)
        shutil.copy(bundle.folder / CARD_FILE, partial)
        target.parent.mkdir(exist_ok=True)
        partial.rename(target)

    def shadow(self, name: str, version: str | None) -> None:
        """Run one version beside the model in use, or none."""
        if version and self.bundle(name, version).folder in self.in_use():
            raise CondyleError(f"{name} {version} is the model in use")
        record = self._read()
        record.of(name).shadow = version
        self._save(record)

    def note(self, name: str, comparison: Comparison) -> None:
        record = self._read()
        record.of(name).comparisons.append(comparison)
        self._save(record)

    def promote(self, name: str, version: str) -> None:
        card, record = self.bundle(name, version).card, self._read()
        career = record.of(name)
        if career.promoted[-1:] == [version]:
            return
        if card.evidence is not Evidence.VALIDATED:
            missed = [f"{f.name} ({f.data} data)" for f in card.figures if f.gates and not f.passes]
            reason = "; ".join(missed) or "its card has no gate"
            raise CondyleError(f"{name} {version} has not passed its release gate: {reason}")
        _check_no_worse(card, Shelf.open(self.in_use())[name].card, career.comparisons)
        career.promoted.append(version)
        if career.shadow == version:
            career.shadow = None
        self._save(record)

    def roll_back(self, name: str) -> str:
        """Go back to what was in use before the last promotion. Returns the version given up."""
        record = self._read()
        career = record.of(name)
        if not career.promoted:
            raise CondyleError(f"no {name} model has been promoted, so there is none to roll back")
        version = career.promoted.pop()
        if career.promoted[-1:] == [career.shadow]:
            career.shadow = None
        self._save(record)
        return version

    def _read(self) -> _Record:
        try:
            return _Record.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return _Record()
        except (OSError, ValidationError) as error:
            raise CondyleError(f"cannot read {self._file}: {error}") from error

    def _save(self, record: _Record) -> None:
        partial = self._file.with_suffix(".partial")
        self.root.mkdir(exist_ok=True)
        partial.write_text(record.model_dump_json(indent=1), encoding="utf-8")
        os.sync()  # The bundle and the record reach the disk before the record takes effect.
        partial.replace(self._file)


def _check_no_worse(candidate: Card, incumbent: Card, made: list[Comparison]) -> None:
    """The newest comparison counts, and so does the largest: a lucky few cannot overrule it."""
    if incumbent.evidence is not Evidence.VALIDATED or incumbent.name not in PIPELINES:
        return
    name, pair = candidate.name, (candidate.version, incumbent.version)
    comparisons = [
        one
        for one in (*reversed(made), candidate.comparison)
        if one
        and one.n >= _LEAST_COMPARED
        and (one.candidate.version, one.incumbent.version) == pair
    ]
    if not comparisons:
        raise CondyleError(
            f"{name} {pair[0]} has not been compared with the live {pair[1]} on {_LEAST_COMPARED} "
            "cases or more: run "
            f"`condyle validate {name} {pair[0]} --data TABLE --report FILE`"
        )
    for comparison in (comparisons[0], max(comparisons, key=lambda one: one.n)):
        if comparison.worse:
            raise CondyleError(f"{name} {pair[0]} is worse than the live model: {comparison}")
