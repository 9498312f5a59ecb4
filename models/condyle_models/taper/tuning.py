"""Fine-tunes the grader, and replaces what is familiar with the lab's own photographs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from condyle_models.runtime.bundle import Bundle
from condyle_models.taper.collection import read_collection, views_of
from condyle_models.taper.evaluation import thresholds
from condyle_models.taper.familiarity import Familiar, Floats
from condyle_models.taper.fitting import restaged
from condyle_models.taper.judge import DESCRIBER_FILE, FAMILIAR_FILE, GRADER_FILE
from condyle_models.taper.statement import GRADES
from condyle_models.training.tutor import Course, Lessons, Reading, continue_training


class Tutor:
    labels: tuple[str, ...] = GRADES

    def __init__(self, course: Course) -> None:
        self._course, start = course, course.start
        view_px, describer = int(start.card.calibration["view_px"]), start.network(DESCRIBER_FILE)
        self._collection = read_collection(course.request, view_px, describer, course.cases)
        self._stems = self._collection.rows

    def teach(self, among: Sequence[int], folder: Path) -> Mapping[str, float]:
        right = {index: [int(self._stems[index].severe)] for index in among}
        lessons = Lessons(GRADER_FILE, right, self._views, _worst_view)
        network = continue_training(self._course, lessons, folder.name)
        network.save(lessons.examples(), folder / GRADER_FILE)
        descriptions = self._collection.descriptions[views_of([self._stems[i] for i in among])]
        np.savez(folder / FAMILIAR_FILE, **asdict(Familiar.fit(descriptions)))
        return {}

    def read(self, bundle: Bundle, among: Sequence[int]) -> Iterator[Reading]:
        grader = bundle.network(GRADER_FILE)
        familiar = Familiar(**np.load(bundle.folder / FAMILIAR_FILE))
        for index in among:
            stem = self._stems[index]
            worst = grader(self._collection.views[stem.views])[0].max()
            strangeness = familiar.strangeness(self._collection.descriptions[stem.views]).max()
            yield Reading(index, np.array([0, worst]), int(stem.severe), float(strangeness))

    def calibrate(self, readings: Sequence[Reading]) -> Mapping[str, float]:
        fitted = thresholds(*Reading.columns(readings))
        return dict(zip(("temperature", "most_strangeness"), fitted, strict=True))

    def _views(self, index: int, rng: np.random.Generator) -> Floats:
        views = self._collection.views[self._stems[index].views].astype(np.float32)
        return np.stack([restaged(one, rng) for one in views])


def _worst_view(log_odds: Tensor) -> Tensor:
    return torch.stack([log_odds.new_zeros(()), log_odds.max()])
