"""The labelled films with their implants located and described, ready for any split of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import nn

from condyle_models.errors import CondyleError
from condyle_models.finding import Finding
from condyle_models.implant.calibration import calibrate
from condyle_models.implant.classifier_training import ALIGNED, Lessons, train_classifier
from condyle_models.implant.corpus import Corpus
from condyle_models.implant.crops import Implant, classifier_views, locate, views
from condyle_models.implant.finder import Segmenter
from condyle_models.implant.judge import CLASSIFIER_FILE, DESCRIBER_FILE
from condyle_models.implant.networks import Describer
from condyle_models.implant.pose import Film
from condyle_models.implant.references import References, unit_shape
from condyle_models.implant.statement import MAKERS
from condyle_models.implant.verdict import Calibration, Reading, decide
from condyle_models.runtime.network import Compute, Network
from condyle_models.training.export import export
from condyle_models.training.quantization import quantize
from condyle_models.training.request import TrainingRequest
from condyle_models.training.table import fingerprint

Mask = NDArray[np.bool_]

_RANGE_FILMS = 64


@dataclass(frozen=True)
class Model:
    """A classifier as the service runs it, and as references the films that it learnt from."""

    architecture: str
    classifier: Network
    references: References

    def read(self, implant: Implant, shape: Film) -> Reading:
        logits = self.classifier(classifier_views(implant, self.architecture))[0]
        return Reading.weigh(logits, shape, self.references, self.architecture)


@dataclass(frozen=True)
class Experiment:
    """A film whose implant the finder missed teaches nothing, but counts in every figure."""

    corpus: Corpus
    folds: NDArray[np.intp]
    finder: Segmenter
    describer: Describer
    request: TrainingRequest

    @cached_property
    def truth(self) -> NDArray[np.intp]:
        return np.array([MAKERS.index(case.label) for case in self.corpus.cases])

    @cached_property
    def implants(self) -> dict[int, Implant]:
        found = (locate(film, self.finder) for film in self.corpus.films)
        return {index: implant for index, implant in enumerate(found) if implant}

    @cached_property
    def shapes(self) -> dict[int, Film]:
        return {index: self._shape(implant) for index, implant in self.implants.items()}

    def references(self, among: Mask) -> References:
        chosen = [index for index in self.implants if among[index]]
        names = np.array(MAKERS)[self.truth[chosen]]
        return References(np.array([self.shapes[index] for index in chosen]), names)

    def train(self, architecture: str, name: str, among: Mask, path: Path | None = None) -> Model:
        """`path` is where the classifier's file is to be kept."""
        chosen = [index for index in self.implants if among[index]]
        if not chosen:
            raise CondyleError("no stemmed implant was found on the training films")
        implants = [self.implants[index] for index in chosen]
        # A new finder or describer changes the shapes, and so starts the classifier afresh.
        shapes = sha256(self.references(among).shapes.round(2).tobytes()).hexdigest()
        identity = fingerprint(self.corpus.cases[index] for index in chosen) + shapes
        lessons = Lessons(name, implants, self.truth[chosen], identity)
        classifier = train_classifier(architecture, lessons, self.describer, self.request)
        path = path or self.request.work / CLASSIFIER_FILE
        served = _serve(classifier, architecture, implants, path)
        return Model(architecture, served, self.references(among))

    def read(self, model: Model, index: int) -> Reading | None:
        implant = self.implants.get(index)
        return model.read(implant, self.shapes[index]) if implant else None

    def read_film(self, model: Model, film: Film) -> Reading | None:
        implant = locate(film, self.finder)
        return model.read(implant, self._shape(implant)) if implant else None

    def cross_validate(self, architecture: str, name: str, folds: NDArray[np.intp]) -> "HeldOut":
        models = [
            self.train(architecture, f"{name}-{k}", folds != k) for k in range(folds.max() + 1)
        ]
        readings = [self.read(models[fold], index) for index, fold in enumerate(folds)]
        return HeldOut(folds, models, readings, self.truth)

    def _shape(self, implant: Implant) -> Film:
        return unit_shape(self._served_describer(views(implant))[0])

    @cached_property
    def _served_describer(self) -> Network:
        """Like the finder, it is shown no film of the first fold."""
        shown = [one for index, one in self.implants.items() if self.folds[index]]
        path = self.request.out / DESCRIBER_FILE
        return _serve(self.describer, ALIGNED, shown or [*self.implants.values()], path)


def _serve(network: nn.Module, architecture: str, shown: Sequence[Implant], path: Path) -> Network:
    """Export a network, and load it as the service would. The papers' are left as published."""
    sample = shown[:: -(-len(shown) // _RANGE_FILMS)]
    batches = [classifier_views(implant, architecture) for implant in sample]
    export(network, batches[0], path)
    if architecture == ALIGNED:
        return quantize(path, batches)
    return Network(path.read_bytes(), Compute())


@dataclass(frozen=True)
class HeldOut:
    """Each film as read by the model that learnt from the other folds."""

    folds: NDArray[np.intp]
    models: Sequence[Model]
    readings: Sequence[Reading | None]
    truth: NDArray[np.intp]

    def calibration(self, among: Mask) -> Calibration:
        read = {i: reading for i, reading in enumerate(self.readings) if reading and among[i]}
        strangeness = [
            r.strangeness(self.models[self.folds[i]].references) for i, r in read.items()
        ]
        logits = np.array([reading.logits for reading in read.values()])
        return calibrate(logits, np.array(strangeness), self.truth[list(read)])

    @cached_property
    def calibrations(self) -> list[Calibration]:
        """For each fold, from the other folds."""
        return [self.calibration(self.folds != fold) for fold in range(len(self.models))]

    @cached_property
    def findings(self) -> list[Finding]:
        return [self.decide(r, fold) for r, fold in zip(self.readings, self.folds, strict=True)]

    def decide(self, reading: Reading | None, fold: int) -> Finding:
        return decide(reading, self.models[fold].references, self.calibrations[fold])
