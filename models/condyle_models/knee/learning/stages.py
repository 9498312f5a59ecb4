"""The stages of training. Each resumes from the work folder."""

import math
import pickle
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import sha256

import numpy as np
import torch

from condyle_models.knee import views
from condyle_models.knee.learning.examples import CLOSE_UP_PX, CloseUp, Scene, to_bytes
from condyle_models.knee.learning.finder_task import FinderBatches, finder_loss
from condyle_models.knee.learning.networks import FinderNetwork, TracerNetwork
from condyle_models.knee.learning.real import PublicFilms, load
from condyle_models.knee.learning.simulated import simulate
from condyle_models.knee.learning.tracer_task import TracerBatches, tracer_loss
from condyle_models.knee.tracer import Tracer
from condyle_models.training.request import TrainingRequest
from condyle_models.training.trainer import Schedule, Task, fit, predict

_JOINTS = 2800
_SURE_SHARE = 0.8
_SHARP_PX_PER_MM = 1.25
_SHARP_REPEATS = 3
# Simulated films, then the real pools in the order of `PublicFilms.scenes`.
_SCENE_SHARES = (0.35, 0.31, 0.07, 0.1, 0.17)


@dataclass(frozen=True)
class Stages:
    request: TrainingRequest
    films: PublicFilms

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.request.effort))

    @cached_property
    def simulated(self) -> tuple[list[CloseUp], list[Scene]]:
        count, seed = self.scaled(_JOINTS), self.request.seed
        cache = self.request.work / f"simulated-{self._data}-{count}-{seed}.pickle"
        if not cache.exists():
            made = simulate(self.request.data / "knee-meshes", count, np.random.default_rng(seed))
            unfinished = cache.with_suffix(".partial")
            unfinished.write_bytes(pickle.dumps(made))
            unfinished.replace(cache)
        examples: tuple[list[CloseUp], list[Scene]] = pickle.loads(cache.read_bytes())
        return examples

    def teach_tracer(self) -> TracerNetwork:
        """Learn outlines from simulation alone."""
        torch.manual_seed(self.request.seed)
        network = TracerNetwork()
        batches = TracerBatches(self.simulated[0], self.films.textures())
        self._fit(network, Task("teacher", batches, tracer_loss, self._data), 4000, 3e-3)
        return network

    def adapt_tracer(self, teacher: TracerNetwork) -> TracerNetwork:
        """Self-training: real films join in, under the outlines that the teacher is sure of."""
        network = deepcopy(teacher)
        real = self._traced(Tracer(partial(predict, teacher)))
        batches = TracerBatches(self.simulated[0], self.films.textures(), real)
        self._fit(network, Task("tracer", batches, tracer_loss, self._data), 3000, 1.5e-3)
        return network

    def teach_finder(self) -> FinderNetwork:
        torch.manual_seed(self.request.seed)
        network = FinderNetwork(pretrained=self.request.pretrained)
        batches = FinderBatches((self.simulated[1], *self.films.scenes()), _SCENE_SHARES)
        self._fit(
            network,
            Task("finder", batches, finder_loss, f"{self._data} {self.request.pretrained}"),
            1900,
            2e-3,
        )
        return network

    def _traced(self, teacher: Tracer) -> list[CloseUp]:
        """The surer real films. The few sharp ones are repeated, being most like a hospital's."""
        traced = []
        for lateral in self.films.laterals():
            film = load(lateral.file)
            traced.append((film, teacher.trace(film, lateral.pose)))
        traced.sort(key=lambda pair: pair[1].blur_mm + pair[1].doubt_mm.mean() / 4 + pair[1].metal)
        close_ups = []
        for film, tracing in traced[: math.ceil(len(traced) * _SURE_SHARE)]:
            pixels = views.close_up(film, tracing.pose, CLOSE_UP_PX).pixels
            repeats = _SHARP_REPEATS if tracing.pose.px_per_mm > _SHARP_PX_PER_MM else 1
            close_ups += [CloseUp(to_bytes(pixels), tracing.outlines_mm, tracing.flexion)] * repeats
        return close_ups

    @cached_property
    def _data(self) -> str:
        """Changes with any of the label tables, so that stale work is not resumed."""
        folder = self.request.data
        tables = [*folder.glob("knee-meshes/*/labels.csv"), *self.films.tables]
        return sha256(b"".join(sorted(table.read_bytes() for table in tables))).hexdigest()[:16]

    def _fit(self, network: torch.nn.Module, task: Task, steps: int, rate: float) -> None:
        network.to(memory_format=torch.channels_last)
        schedule = Schedule(self.scaled(steps), rate, warm_up=0.05, seed=self.request.seed)
        fit(network, task, schedule, self.request.work)
