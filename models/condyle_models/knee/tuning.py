"""Fits the knee model to a site's accepted and rejected films.

A decision says nothing of where the outlines run, so the shipped system keeps its networks and
gets new limits. The paper's systems have no limits, and their classifiers are fine-tuned.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from condyle_models.analyzer import Analyzer
from condyle_models.errors import CondyleError, TooFewCasesError, UnreadableImageError
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee import PIPELINE
from condyle_models.knee.geometry import Array
from condyle_models.knee.options import LIMITS
from condyle_models.knee.paper.systems import LABELS, SYSTEMS, Classifier, prepare
from condyle_models.knee.statement import AXES
from condyle_models.runtime.bundle import Bundle
from condyle_models.scoring import judge
from condyle_models.training import tutor
from condyle_models.training.statistics import fit_temperature
from condyle_models.training.table import Case
from condyle_models.training.tutor import Course, Lessons, Reading, continue_training

# Between these odds of a repeat, 1 to 9 and 9 to 1, a film is borderline.
_LOG_ODDS = np.log(9) * np.array([-1, 1])
_LEAST_LIMIT_MM = 1.0


def Tutor(course: Course) -> tutor.Tutor:
    return (_Classifiers if course.start.card.architecture in SYSTEMS else _Limits)(course)


class _Limits:
    labels = PIPELINE.labels

    def __init__(self, course: Course) -> None:
        if fixed := course.options.model_fields_set & set(LIMITS):
            raise CondyleError(
                f"the settings fix {' and '.join(sorted(fixed))}, which would overrule the "
                "candidate's limits: remove them from [pipelines.knee]"
            )
        analyzer = Analyzer(course.shelf, {course.name: course.options})
        self._films: dict[int, tuple[float, bool]] = {}
        for index, case in enumerate(course.cases):
            measured = judge(analyzer, course.name, case).finding.measurements
            if measured and _decided(case):
                worst_mm = max(measured[axis.offset] for axis in AXES)
                self._films[index] = worst_mm, case.label == "reject"

    def teach(self, among: Sequence[int], folder: Path) -> Mapping[str, float]:
        """Classes are balanced, since radiographers mostly answer the alerts on bad films."""
        films = [self._films[index] for index in among if index in self._films]
        if len({rejected for _, rejected in films}) < 2:
            raise TooFewCasesError("limits need both accepted and rejected films that are measured")
        offsets_mm, rejected = np.array(films).T
        curve = LogisticRegression(class_weight="balanced").fit(offsets_mm[:, None], rejected)
        if (slope := curve.coef_.item()) <= 0:
            raise CondyleError("the rejected films have no larger offsets than the accepted ones")
        limits_mm = (_LOG_ODDS - curve.intercept_.item()) / slope
        limits_mm = np.maximum(limits_mm.round(1), _LEAST_LIMIT_MM)
        limits_mm[1] = max(limits_mm[1], limits_mm[0] + _LEAST_LIMIT_MM)
        return dict(zip(LIMITS, limits_mm.tolist(), strict=True))

    def read(self, bundle: Bundle, among: Sequence[int]) -> Iterator[Reading]:
        return iter(())

    def calibrate(self, readings: Sequence[Reading]) -> Mapping[str, float]:
        return {}


class _Classifiers:
    labels = PIPELINE.labels

    def __init__(self, course: Course) -> None:
        self._course, card = course, course.start.card
        self._system, classifier = SYSTEMS[card.architecture], Classifier(course.start)
        self._truth = {i: LABELS.index(c.label) for i, c in enumerate(course.cases) if _decided(c)}
        side_px = int(card.calibration["side_px"])
        self._images = {i: prepare(_film(course.cases[i]), side_px) for i in self._truth}
        self._routed = {
            index: self._system.route(image, classifier.logits(image)[1])
            for index, image in self._images.items()
        }

    def teach(self, among: Sequence[int], folder: Path) -> Mapping[str, float]:
        for name in self._system.classifiers:
            own = [i for i in among if i in self._truth and self._routed[i][0] == name]
            lessons = Lessons(f"{name}.onnx", {i: [self._truth[i]] for i in own}, self._view)
            network = continue_training(self._course, lessons, folder.name)
            network.save(lessons.examples(), folder / lessons.file)
        return {}

    def read(self, bundle: Bundle, among: Sequence[int]) -> Iterator[Reading]:
        classifier = Classifier(bundle)
        for index in filter(self._truth.__contains__, among):
            yield Reading(index, classifier.logits(self._images[index])[0], self._truth[index])

    def calibrate(self, readings: Sequence[Reading]) -> Mapping[str, float]:
        logits, _, truth = Reading.columns(readings)
        return {"temperature": fit_temperature(logits, truth)}

    def _view(self, index: int, rng: np.random.Generator) -> Array:
        return self._routed[index][1][None]


def _decided(case: Case) -> bool:
    return case.label in LABELS


def _film(case: Case) -> Radiograph:
    try:
        return Radiograph.read(case.file)
    except UnreadableImageError as error:
        raise CondyleError(f"{case.file}: {error}") from error
