"""Train the finder without any label from a person.

It first learns from drawn implants. Then it outlines the real films, and learns from its own most
certain outlines under changes of framing and exposure that make them hard again.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from condyle_models.implant.finder import Segmenter, find_implant
from condyle_models.implant.finder_network import FinderNetwork, mask_loss
from condyle_models.implant.finder_samples import Scene, drawn_scene, outlined_scene, sample
from condyle_models.implant.pose import Film
from condyle_models.training.request import TrainingRequest
from condyle_models.training.trainer import Schedule, Task, fit, predict

_DRAWN_SCENES = 3000
_BATCH = 16
# Each round's steps, and the share of the real films whose outlines it trusts.
_ROUNDS = ((3500, 0.0), (3000, 0.85), (4500, 0.96))


def train_finder(
    films: Sequence[Film], backgrounds: Sequence[Film], request: TrainingRequest, fingerprint: str
) -> FinderNetwork:
    """`films` show implants, and `backgrounds` are any radiographs without metal."""
    rng = np.random.default_rng(request.seed)
    count = max(_BATCH, round(_DRAWN_SCENES * min(request.effort, 1)))
    drawn = [drawn_scene(rng, backgrounds) for _ in range(count)]
    torch.manual_seed(request.seed)
    network = FinderNetwork()
    for number, (steps, trusted) in enumerate(_ROUNDS):
        real = _outline(films, partial(predict, network), trusted) if trusted else []
        task = Task(
            name=f"finder-{number}",
            draw=partial(_draw, (drawn, real or drawn)),
            loss=lambda network, inputs, masks: mask_loss(network.logits(inputs), masks),
            fingerprint=fingerprint,
        )
        steps = max(1, round(steps * request.effort))
        schedule = Schedule(steps, learning_rate=6e-3 / (number + 1), seed=request.seed + number)
        fit(network, task, schedule, request.work)
    return network


def _outline(films: Sequence[Film], segment: Segmenter, trusted: float) -> list[Scene]:
    found = [(film, seen) for film in films if (seen := find_implant(film, segment))]
    found.sort(key=lambda pair: -pair[1].certainty)
    return [outlined_scene(film, seen) for film, seen in found[: round(len(films) * trusted)]]


def _draw(sources: Sequence[Sequence[Scene]], rng: np.random.Generator) -> list[Film]:
    turns = [*sources] * (_BATCH // len(sources))
    scenes = [source[int(rng.integers(len(source)))] for source in turns]
    return [np.stack(part) for part in zip(*(sample(scene, rng) for scene in scenes), strict=True)]
