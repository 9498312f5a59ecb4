"""The interface between a pipeline's folder and the rest of Condyle.

Each folder exports one `PIPELINE` from its `__init__`, which stays light to import. Its judge
(`judge.py`) and its training recipe (`recipe.py`) are loaded only where they run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict

from condyle_models.finding import Finding, Status

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from condyle_models.imaging.radiograph import Radiograph
    from condyle_models.imaging.traits import Traits
    from condyle_models.runtime.shelf import Shelf

Side = Literal["left", "right"]


@dataclass(frozen=True)
class Code:
    """A coded concept. Ours use the scheme 99CONDYLE and values of at most 16 characters."""

    value: str
    scheme: str
    meaning: str


class Urgency(IntEnum):
    """Worklists sort by this, highest first. HL7 takes its abnormal flag from it."""

    NORMAL = 0
    INFORMATION = 1
    UNDECIDED = 2
    ABNORMAL = 3
    URGENT = 4


@dataclass(frozen=True)
class Measurement:
    concept: Code
    value: float
    unit: Code


@dataclass(frozen=True)
class Statement:
    """A finding in words and codes, for the SR, the key image, HL7 and the screens.

    The headline has at most 36 characters, so that it fits a series description.
    """

    headline: str
    urgency: Urgency
    details: tuple[str, ...] = ()
    evaluations: tuple[tuple[Code, Code], ...] = ()
    measurements: tuple[Measurement, ...] = ()


@dataclass(frozen=True)
class Analysis:
    """A finding with its pictures, which are drawn only if they are called for.

    Pictures are 8-bit, grey or RGB, about 1,024 px at most.

    Attributes:
        picture: The image with the evidence drawn on it. Reports add the caption.
        ungraded_picture: What may be shown when the finding is withheld for want of a live model.
        sources: The files of a series, in slice order.
        shadow: The finding that was withheld. The analyzer sets it.
        key_slice: The index among its judge's `slices` that the viewer opens on.
        traits: What the input was like.
    """

    finding: Finding
    picture: Callable[[], NDArray[np.uint8]] | None = None
    ungraded_picture: Callable[[], NDArray[np.uint8]] | None = None
    side: Side | None = None
    sources: tuple[Path, ...] = ()
    shadow: Finding | None = None
    key_slice: int | None = None
    traits: Traits | None = None


class Options(BaseModel):
    """Base of what a site may set under `[pipelines.NAME]`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def for_validation(self) -> Self:
        """Without whatever would keep an exported case from a fair reading."""
        return self


class FilmJudge(Protocol):
    def analyze(self, film: Radiograph) -> Analysis: ...


class StudyJudge(Protocol):
    def analyze(self, files: Sequence[Path]) -> list[Analysis]:
        """Judge the MR files of one study: one analysis a series, each naming its sources."""

    def slices(self, sources: Sequence[Path]) -> Iterator[NDArray[np.uint8]]:
        """The series of an analysis that has a key slice, as pictures."""


class PhotographJudge(Protocol):
    def analyze(self, files: Sequence[Path], *, named: bool) -> list[Analysis]:
        """Judge the photographs of one study: one analysis an object, each naming its sources.

        Photographs of something else are not applicable, unless the user `named` this pipeline.
        """


Judge = FilmJudge | StudyJudge | PhotographJudge


@dataclass(frozen=True)
class Pipeline:
    """What the service needs to know about a pipeline.

    Attributes:
        name: The name of the folder, and of the bundle that gives the label.
        concept: What is observed: the SR's finding type and HL7's observation code.
        site: The anatomy.
        caveat: A limit that every report states.
        state: Words a finding whose status is ok.
        fuse: Joins the findings of several views of one side, where the pipeline can.
        for_room: The finding is for the radiographer, about an exposure that may be discarded.
        hedge: A label that takes no side, and so is neither right nor wrong.
        coarser: For a label, another that is true of the same case but says less.
    """

    name: str
    title: str
    takes: Literal["radiograph", "mr", "photograph"]
    labels: tuple[str, ...]
    concept: Code
    site: Code
    caveat: str
    state: Callable[[Finding], Statement]
    options: type[Options] = Options
    fuse: Callable[[Sequence[Finding]], Finding] | None = None
    for_room: bool = False
    hedge: str | None = None
    coarser: Mapping[str, str] = field(default_factory=dict)

    def is_right(self, label: str | None, truth: str) -> bool | None:
        """None where no side was taken, by the model or by the person."""
        if label is None or self.hedge in (label, truth):
            return None
        return label in (truth, self.coarser.get(truth)) or self.coarser.get(label) == truth

    def describe(self, finding: Finding) -> Statement:
        """Word any finding. One without a label never reads as normal."""
        if finding.status is Status.OK:
            return self.state(finding)
        return Statement("No result", Urgency.UNDECIDED, details=(finding.reason or "",))

    def load(self, shelf: Shelf, options: Options) -> Judge:
        """Build the folder's `judge.Judge(shelf, options)`."""
        module = import_module(f"condyle_models.{self.name}.judge")
        judge: Judge = module.Judge(shelf, options)
        return judge
