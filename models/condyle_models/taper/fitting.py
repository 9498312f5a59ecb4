"""Train one grader, of either architecture, on some rows of a collection."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from condyle_models.taper.collection import Collection, Indices, Labelled, views_of
from condyle_models.taper.familiarity import Floats
from condyle_models.taper.networks import MobileGrader, SingleConvolution
from condyle_models.training.request import TrainingRequest
from condyle_models.training.trainer import Schedule, Task, fit, predict


@dataclass(frozen=True)
class Architecture:
    """A network with its recipe.

    Attributes:
        as_published: The paper's: rows drawn as they come and unaltered, an L2 penalty, and the
            weights that do best on 15% of the groups, which are set aside.
    """

    view_px: int
    epochs: int
    batch_size: int
    learning_rate: float
    as_published: bool = False


DEFAULT = "mobilenet"
ARCHITECTURES = {
    DEFAULT: Architecture(view_px=256, epochs=6, batch_size=16, learning_rate=1e-3),
    "single-convolution": Architecture(900, 14, 15, 3e-3, as_published=True),
}
_PAPER_L2, _PAPER_VALIDATION_SHARE = 1e-3, 0.15


def train_grader(
    name: str,
    architecture: Architecture,
    collection: Collection,
    rows: list[Labelled],
    request: TrainingRequest,
) -> nn.Module:
    torch.manual_seed(request.seed)
    chosen = f"{views_of(rows).tolist()} {request.pretrained} {request.init_weights}"
    identity = collection.fingerprint + sha256(chosen.encode()).hexdigest()
    network: nn.Module
    if architecture.as_published:
        network, decay = SingleConvolution(architecture.view_px), 0.0
        rows, validation = _set_aside(rows, request.seed)
        draw = _batches(collection, rows, architecture)
        task = Task(name, draw, _penalised_loss, identity, score=_fit_to(collection, validation))
    else:
        pretrained = request.pretrained and not request.init_weights
        network, decay = MobileGrader(pretrained=pretrained), 0.05
        task = Task(name, _batches(collection, rows, architecture), _loss, identity, _rate)
    if request.init_weights:
        saved = torch.load(request.init_weights, "cpu")
        network.load_state_dict(saved["best"] or saved["network"])
    steps = max(
        1, round(request.effort * architecture.epochs * len(rows) / architecture.batch_size)
    )
    schedule = Schedule(steps, architecture.learning_rate, decay, seed=request.seed)
    fit(network, task, schedule, request.work)
    return network


def log_odds_of(network: nn.Module, collection: Collection, views: Indices) -> Floats:
    """One view at a time, since the paper's network needs 100 MB for each layer of each."""
    return np.concatenate([predict(network, collection.views[[place]])[0] for place in views])


def _set_aside(rows: list[Labelled], seed: int) -> tuple[list[Labelled], list[Labelled]]:
    groups = np.random.default_rng(seed).permutation(sorted({row.group for row in rows}))
    aside = set(groups[: max(1, round(_PAPER_VALIDATION_SHARE * len(groups)))])
    return [r for r in rows if r.group not in aside], [r for r in rows if r.group in aside]


def _fit_to(collection: Collection, rows: list[Labelled]) -> Callable[[nn.Module], float]:
    def likelihood(network: nn.Module) -> float:
        worst = np.array([log_odds_of(network, collection, row.views).max() for row in rows])
        return float(-np.logaddexp(0, np.where([row.severe for row in rows], -worst, worst)).mean())

    return likelihood


def _batches(
    collection: Collection, rows: list[Labelled], architecture: Architecture
) -> Callable[[np.random.Generator], list[NDArray[Any]]]:
    severe = np.array([row.severe for row in rows], np.intp)
    # Severe views are about one in seven, and the gate asks as much of them as of the rest.
    weights = np.bincount(severe)[severe] ** (0.0 if architecture.as_published else -1.0)

    def draw(rng: np.random.Generator) -> list[NDArray[Any]]:
        chosen = rng.choice(len(rows), architecture.batch_size, p=weights / weights.sum())
        views = collection.views[views_of([rows[index] for index in chosen])].astype(np.float32)
        if not architecture.as_published:
            views = np.stack([restaged(one, rng) for one in views])
        sizes = np.array([len(rows[index].views) for index in chosen])
        return [views, sizes, severe[chosen].astype(np.float32)]

    return draw


def restaged(view: Floats, rng: np.random.Generator) -> Floats:
    """Another pose and lamp. Nothing is cropped, which would change the share that is corroded."""
    posed = np.rot90(view[:, ::-1] if rng.random() < 0.5 else view, int(rng.integers(4)), (1, 2))
    gains = rng.uniform(0.8, 1.2) * rng.normal(1, 0.025, (3, 1, 1))
    return np.asarray(np.minimum(posed * gains.astype(np.float32), 255))


def _rate(parameter: str) -> float:
    return 10 if parameter.startswith("evidence") else 1


def _loss(network: nn.Module, views: Tensor, sizes: Tensor, severe: Tensor) -> Tensor:
    """A row of several views is judged by its worst, as a stem is."""
    worst = torch.stack([row.max() for row in network(views)[0].split(sizes.tolist())])
    return functional.binary_cross_entropy_with_logits(worst, severe)


def _penalised_loss(network: nn.Module, *batch: Tensor) -> Tensor:
    squares = sum(weights.square().sum() for weights in network.parameters() if weights.ndim > 1)
    return _loss(network, *batch) + _PAPER_L2 / 2 * squares
