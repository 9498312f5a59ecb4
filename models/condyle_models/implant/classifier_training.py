"""Train one classifier of makers, of any architecture, on some of the real films."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from condyle_models.implant.augmentation import training_view
from condyle_models.implant.crops import WHOLE_FILM_PX, Implant, whole_film
from condyle_models.implant.networks import Classifier, Describer
from condyle_models.implant.papers import ChannelSelectionNet, ImfcNet
from condyle_models.implant.pose import Film
from condyle_models.implant.statement import MAKERS
from condyle_models.training.request import TrainingRequest
from condyle_models.training.trainer import Schedule, Task, fit

ALIGNED = "aligned-resnet"
ARCHITECTURES = (ALIGNED, *WHOLE_FILM_PX)
EPOCHS = {ALIGNED: 16, "imfc-net": 13, "channel-selection": 40}
_JOINT_EPOCHS = 4
_BATCH = 16


@dataclass(frozen=True)
class Lessons:
    """Labelled implants. `name` and `fingerprint` tell this run's checkpoints from the others'."""

    name: str
    implants: Sequence[Implant]
    makers: NDArray[np.intp]
    fingerprint: str


def train_classifier(
    architecture: str, lessons: Lessons, describer: Describer, request: TrainingRequest
) -> nn.Module:
    def view(implant: Implant, rng: np.random.Generator) -> Film:
        if architecture == ALIGNED:
            return training_view(implant.film, implant.pose, rng)
        return whole_film(implant.film, WHOLE_FILM_PX[architecture], rng.uniform(0, 2 * np.pi))

    def learn(network: nn.Module, part: str, epochs: int, learning_rate: float) -> None:
        name = f"{lessons.name}-{part}"
        task = Task(name, _batches(lessons, view), _loss, lessons.fingerprint, _rate)
        steps = max(1, round(epochs * len(lessons.implants) / _BATCH * request.effort))
        fit(network, task, Schedule(steps, learning_rate, seed=request.seed), request.work)

    torch.manual_seed(request.seed)
    epochs = EPOCHS[architecture]
    if architecture == "imfc-net":
        imfc = ImfcNet(len(MAKERS), WHOLE_FILM_PX[architecture], pretrained=request.pretrained)
        for part, branch in imfc.branches.items():
            learn(branch, part, epochs, 5e-4)
        imfc.branches.requires_grad_(False)
        learn(imfc, "joint", _JOINT_EPOCHS, 3e-3)
        return imfc
    network = (
        Classifier(describer, len(MAKERS))
        if architecture == ALIGNED
        else ChannelSelectionNet(len(MAKERS))
    )
    learn(network, architecture, epochs, 1.5e-3)
    return network


def _batches(
    lessons: Lessons, view: Callable[[Implant, np.random.Generator], Film]
) -> Callable[[np.random.Generator], list[NDArray[np.generic]]]:
    # Half-way to equal shares: rare makers are seen enough, and common ones stay likelier.
    weights = np.bincount(lessons.makers)[lessons.makers] ** -0.5

    def draw(rng: np.random.Generator) -> list[NDArray[np.generic]]:
        chosen = rng.choice(len(weights), _BATCH, p=weights / weights.sum())
        return [np.stack([view(lessons.implants[i], rng) for i in chosen]), lessons.makers[chosen]]

    return draw


def _rate(parameter: str) -> float:
    """Our new last layer must settle before its errors undo what the describer has learnt."""
    return 10 if parameter.startswith("evidence") else 1


def _loss(network: nn.Module, inputs: Tensor, makers: Tensor) -> Tensor:
    return functional.cross_entropy(network(inputs)[0], makers, label_smoothing=0.1)
