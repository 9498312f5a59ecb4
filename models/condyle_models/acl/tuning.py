"""Fine-tunes the grader, and teaches it what the site's scanners look like."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from condyle_models.acl.finder import FINDER, FINDER_FILE, Finder
from condyle_models.acl.grader import GRADER_FILE, GRADES, TEAR_OR_NOT, merge_tears
from condyle_models.acl.intensity import network_input
from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.slab import View
from condyle_models.acl.training import grader_figures
from condyle_models.acl.training.archive import read_exams
from condyle_models.acl.training.augmentation import jostle
from condyle_models.acl.training.grader_fitting import class_of, familiarity, thresholds
from condyle_models.acl.volume import Pixels
from condyle_models.errors import TooFewCasesError
from condyle_models.runtime.bundle import Bundle
from condyle_models.training.tutor import Course, Lessons, Reading, continue_training

_MARGIN_PX = 8


class Tutor:
    def __init__(self, course: Course) -> None:
        self._course, view = course, View.from_card(course.start.card.calibration)
        finder = Finder(course.shelf[FINDER].network(FINDER_FILE))
        wider = replace(view, side_px=view.side_px + 2 * _MARGIN_PX)
        exams = read_exams(course.cases, finder, wider, cast(SeriesRules, course.options))[0]
        self._exams = {index: exam for index, exam in exams.items() if exam.slab is not None}
        if not self._exams:
            raise TooFewCasesError("the ligament was found in none of the exams")
        logits = course.start.network(GRADER_FILE)(self._input(next(iter(self._exams))))[0]
        self._outputs = GRADES if logits.shape[1] == len(GRADES) else TEAR_OR_NOT
        grades = Counter(exam.grade for exam in self._exams.values())
        self.labels = self._outputs if grader_figures.can_tell_tears(grades) else TEAR_OR_NOT

    def teach(self, among: Sequence[int], folder: Path) -> Mapping[str, float]:
        chosen = [index for index in among if index in self._exams]
        lessons = Lessons(GRADER_FILE, {i: self._right(i) for i in chosen}, self._input)
        network = continue_training(self._course, lessons, folder.name)
        features = np.concatenate([network.operand("centre", self._input(i)) for i in chosen])
        for name, values in zip(("centre", "whitening"), familiarity(features), strict=True):
            network.assign(name, values)
        network.save(self._input(chosen[0]), folder / GRADER_FILE)
        return {}

    def read(self, bundle: Bundle, among: Sequence[int]) -> Iterator[Reading]:
        network = bundle.network(GRADER_FILE)
        for index in filter(self._exams.__contains__, among):
            logits, _, strangeness = (output[0] for output in network(self._input(index)))
            truth = class_of(self._exams[index], self.labels)
            yield Reading(index, merge_tears(logits, self.labels), truth, float(strangeness))

    def calibrate(self, readings: Sequence[Reading]) -> Mapping[str, float]:
        if len({one.truth > 0 for one in readings}) < 2:
            raise TooFewCasesError("thresholds need more exams, both torn and normal")
        return thresholds(*Reading.columns(readings))

    def _right(self, index: int) -> Sequence[int]:
        grade = self._exams[index].grade
        exact = grade in self._outputs
        return [self._outputs.index(grade)] if exact else range(1, len(self._outputs))

    def _input(self, index: int, rng: np.random.Generator | None = None) -> Pixels:
        slab = np.asarray(self._exams[index].slab, np.float32)
        kept = slice(_MARGIN_PX, -_MARGIN_PX)
        return network_input((jostle(rng, slab) if rng else slab)[:, kept, kept])[None]
