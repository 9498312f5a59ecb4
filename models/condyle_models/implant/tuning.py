"""Fine-tunes the classifier, and adds the site's films to the references."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from condyle_models.implant.augmentation import training_view
from condyle_models.implant.calibration import calibrate
from condyle_models.implant.corpus import read_film
from condyle_models.implant.crops import WHOLE_FILM_PX, classifier_views, locate
from condyle_models.implant.judge import CLASSIFIER_FILE, FINDER_FILE, REFERENCES_FILE, Judge
from condyle_models.implant.options import ImplantOptions
from condyle_models.implant.pose import Film
from condyle_models.implant.references import References
from condyle_models.implant.statement import MAKERS
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.tutor import Course, Lessons, Reading, continue_training

_SAME_FILM = 0.01


class Tutor:
    labels: tuple[str, ...] = MAKERS

    def __init__(self, course: Course) -> None:
        self._course, finder = course, course.start.network(FINDER_FILE)
        found = (locate(read_film(case.file, str(case.file)), finder) for case in course.cases)
        self._implants = {index: implant for index, implant in enumerate(found) if implant}
        self._makers = [MAKERS.index(case.label) for case in course.cases]
        judge = _judge(course.start)
        self._shapes = {i: judge.read(implant)[0].shape for i, implant in self._implants.items()}
        # A film that an earlier tuning took in comes back under its present label.
        known = judge.trained_on
        kept = np.ones(len(known.names), bool)
        for shape in self._shapes.values():
            kept &= known.distances(shape) > _SAME_FILM
        self._known = known[kept]

    def teach(self, among: Sequence[int], folder: Path) -> Mapping[str, float]:
        chosen = [index for index in among if index in self._implants]
        lessons = Lessons(CLASSIFIER_FILE, {i: [self._makers[i]] for i in chosen}, self._view)
        network = continue_training(self._course, lessons, folder.name)
        network.save(lessons.examples(), folder / CLASSIFIER_FILE)
        names = np.array([MAKERS[self._makers[index]] for index in chosen])
        both = self._known + References(np.array([self._shapes[i] for i in chosen]), names)
        np.savez(folder / REFERENCES_FILE, shapes=both.shapes.astype(np.float16), names=both.names)
        return {}

    def read(self, bundle: Bundle, among: Sequence[int]) -> Iterator[Reading]:
        judge = _judge(bundle)
        for index in filter(self._implants.__contains__, among):
            seen, _ = judge.read(self._implants[index])
            strangeness = seen.strangeness(judge.trained_on)
            yield Reading(index, seen.logits, self._makers[index], strangeness)

    def calibrate(self, readings: Sequence[Reading]) -> Mapping[str, float]:
        return asdict(calibrate(*Reading.columns(readings)))

    def _view(self, index: int, rng: np.random.Generator) -> Film:
        implant, architecture = self._implants[index], self._course.start.card.architecture
        if architecture in WHOLE_FILM_PX:
            turned = np.rot90(implant.film, int(rng.integers(4))).copy()
            return classifier_views(replace(implant, film=turned), architecture)
        return training_view(implant.film, implant.pose, rng)[None]


def _judge(bundle: Bundle) -> Judge:
    return Judge(Shelf({"implant": bundle}), ImplantOptions())
