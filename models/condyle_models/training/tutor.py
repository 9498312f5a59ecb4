"""What a pipeline's `tuning.py` provides, and the training that most of them share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from condyle_models.errors import TooFewCasesError
from condyle_models.pipeline import Options
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.request import TrainingRequest
from condyle_models.training.revival import Revived
from condyle_models.training.table import Case, fingerprint
from condyle_models.training.trainer import Schedule, Task, fit

_EPOCHS, _LEAST_STEPS, _BATCH = 10, 100, 8
_LEARNING_RATE = 3e-3
_SMOOTHING = 0.05


@dataclass(frozen=True)
class Course:
    """All that one fine-tuning starts from. Tutors know cases by their index."""

    name: str
    shelf: Shelf
    options: Options
    cases: Sequence[Case]
    request: TrainingRequest

    @property
    def start(self) -> Bundle:
        return self.shelf[self.name]


@dataclass(frozen=True)
class Reading:
    """A case as a network that had not learnt from it saw it, before any threshold."""

    case: int
    logits: NDArray[Any]
    truth: int
    strangeness: float = 0.0

    @staticmethod
    def columns(readings: Sequence["Reading"]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Logits, strangeness and truth, of which there must be enough to calibrate on."""
        truth = np.array([one.truth for one in readings])
        if len(set(truth)) < 2:
            raise TooFewCasesError("thresholds need cases of two labels that the model can read")
        logits = np.array([one.logits for one in readings])
        return logits, np.array([one.strangeness for one in readings]), truth


class Tutor(Protocol):
    labels: tuple[str, ...]

    def teach(self, among: Sequence[int], folder: Path) -> Mapping[str, float]:
        """Overwrite files in a copy of the starting bundle. Gives what changes on its card."""

    def read(self, bundle: Bundle, among: Sequence[int]) -> Iterator[Reading]: ...

    def calibrate(self, readings: Sequence[Reading]) -> Mapping[str, float]: ...


def tutor_for(course: Course) -> Tutor:
    tutor: Tutor = import_module(f"condyle_models.{course.name}.tuning").Tutor(course)
    return tutor


@dataclass(frozen=True)
class Lessons:
    """What one of a bundle's networks is to learn.

    Attributes:
        right: For each case, the outputs that would be right: `tear` allows either tear.
        view: A case's inputs, (view, ...), changed by chance.
        logits: From the first output for a case's views to the logits of the case.
    """

    file: str
    right: Mapping[int, Sequence[int]]
    view: Callable[[int, np.random.Generator], NDArray[Any]]
    logits: Callable[[Tensor], Tensor] = lambda output: output[0]

    def examples(self) -> NDArray[Any]:
        return self.view(next(iter(self.right)), np.random.default_rng(0))


def continue_training(course: Course, lessons: Lessons, name: str) -> Revived:
    """An output that is right for no case is left out of the loss, and so is not unlearnt."""
    cases, kinds = list(lessons.right), [tuple(right) for right in lessons.right.values()]
    if len(set(kinds)) < 2:
        raise TooFewCasesError("the model can read cases of fewer than two labels")
    taught = sorted({output for kind in kinds for output in kind})
    allowed = np.array([[output in kind for output in taught] for kind in kinds])
    # Half-way to equal shares: rare labels are seen enough, and common ones stay likelier.
    weights = np.array([kinds.count(kind) for kind in kinds]) ** -0.5

    def draw(rng: np.random.Generator) -> list[NDArray[Any]]:
        chosen = rng.choice(len(cases), _BATCH, p=weights / weights.sum())
        views = [lessons.view(cases[index], rng) for index in chosen]
        sizes = np.array([len(one) for one in views])
        return [np.concatenate(views, dtype=np.float32), sizes, allowed[chosen]]

    def loss(network: nn.Module, views: Tensor, sizes: Tensor, right: Tensor) -> Tensor:
        outputs = network(views)[0].float().split(sizes.tolist())
        chances = torch.stack([lessons.logits(one) for one in outputs])[:, taught].log_softmax(1)
        hit = chances.masked_fill(~right, -torch.inf).logsumexp(1)
        return -((1 - _SMOOTHING) * hit.mean() + _SMOOTHING * chances.mean())

    start, request = course.start, course.request
    network = Revived(start.read(lessons.file), lessons.examples())
    identity = fingerprint(course.cases[i] for i in cases) + start.card.checksums[lessons.file]
    steps = max(1, round(request.effort * max(_LEAST_STEPS, _EPOCHS * len(cases) / _BATCH)))
    task = Task(f"{name}-{Path(lessons.file).stem}", draw, loss, identity)
    fit(network, task, Schedule(steps, _LEARNING_RATE, seed=request.seed), request.work)
    return network
