"""A bundle's card: what the model is, what it learnt from, and how well it was shown to work."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from condyle_models.finding import Evidence, ModelReference

Data = Literal["real", "simulated"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DataSource(_Record):
    name: str
    licence: str
    credit: str


class Figure(_Record):
    """One measured value, with its 95% interval. A bound makes it part of the release gate."""

    name: str
    value: float
    n: int
    data: Data
    interval: tuple[float, float] | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def gates(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    @property
    def passes(self) -> bool:
        return (
            self.data == "real"
            and (self.at_least is None or self.value >= self.at_least)
            and (self.at_most is None or self.value <= self.at_most)
        )


class Record(_Record):
    """A model's answers on some labelled cases. It took no side on the rest."""

    version: str
    right: int
    wrong: int


class Comparison(_Record):
    """A candidate and the model in use, on the same `n` cases, which neither had learnt from."""

    n: int
    candidate: Record
    incumbent: Record

    @property
    def worse(self) -> bool:
        ours, theirs = self.candidate, self.incumbent
        return ours.right - ours.wrong < theirs.right - theirs.wrong

    def __str__(self) -> str:
        ours, theirs = (
            f"version {one.version} got {one.right} right and {one.wrong} wrong"
            for one in (self.candidate, self.incumbent)
        )
        return f"of {self.n} cases, {ours}; {theirs}"


class Card(_Record):
    """Stored as card.json.

    Attributes:
        calibration: Temperatures, thresholds and the like, fitted outside the test folds.
        method: How the figures were measured.
        untested: What the model has never been tried on.
        comparison: With the model that was in use when this one was fine-tuned.
        checksums: SHA-256 of each other file in the bundle.
    """

    format: Literal[1] = 1
    name: str
    version: str
    architecture: str
    labels: tuple[str, ...]
    calibration: dict[str, float]
    trained_on: tuple[DataSource, ...]
    licence: str
    command: str
    method: str
    figures: tuple[Figure, ...]
    untested: tuple[str, ...]
    comparison: Comparison | None = None
    checksums: dict[str, str] = {}

    @property
    def evidence(self) -> Evidence:
        """Follows from the figures: no field can declare a model validated."""
        gate = [figure.passes for figure in self.figures if figure.gates]
        return Evidence.VALIDATED if gate and all(gate) else Evidence.UNVALIDATED

    @property
    def reference(self) -> ModelReference:
        return ModelReference(name=self.name, version=self.version, evidence=self.evidence)
