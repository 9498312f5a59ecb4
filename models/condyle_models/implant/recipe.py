"""Trains the implant model, on the public sets or on a site's `file,label,group` table."""

from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from condyle_models.errors import CondyleError
from condyle_models.implant.classifier_training import ALIGNED, ARCHITECTURES
from condyle_models.implant.corpus import Corpus, read_corpus
from condyle_models.implant.evaluation import Evaluation
from condyle_models.implant.experiment import Experiment
from condyle_models.implant.finder import finder_input
from condyle_models.implant.finder_training import train_finder
from condyle_models.implant.judge import (
    CLASSIFIER_FILE,
    FINDER_FILE,
    REFERENCES_FILE,
)
from condyle_models.implant.pretraining import train_describer
from condyle_models.implant.statement import MAKERS
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card, DataSource, Figure
from condyle_models.runtime.network import Compute, Network
from condyle_models.runtime.shelf import SHIPPED
from condyle_models.training.export import export
from condyle_models.training.request import TrainingRequest
from condyle_models.training.statistics import assign_folds
from condyle_models.training.table import fingerprint

_PUBLIC_SOURCES = (
    DataSource(
        name="Shoulder Implant X-Ray Manufacturer Classification",
        licence="CC BY 4.0",
        credit="Okada, Stark, Feeley, doi:10.24432/C5F893; Urban et al. 2020",
    ),
    DataSource(
        name="FracAtlas, as backgrounds for drawn implants",
        licence="CC BY 4.0",
        credit="Abedeen et al., doi:10.1038/s41597-023-02432-4",
    ),
)
_SITE_SOURCE = DataSource(name="The site's films", licence="The site's own", credit="The site")
_UNTESTED = (
    "films from any other source than the training films",
    "reverse, stemless and resurfacing implants",
    "real implants of any fifth maker, and these makers' models that the training films lack",
    "two implants or two views on one film",
    "the fusion of several views",
)


def train(request: TrainingRequest) -> Bundle:
    architecture = request.arch or ALIGNED
    if architecture not in ARCHITECTURES:
        raise CondyleError(f"the implant architectures are {', '.join(ARCHITECTURES)}")
    experiment = prepare(request)
    held_out = experiment.cross_validate(architecture, "fold", experiment.folds)
    everything = np.ones(len(experiment.folds), bool)
    calibration = held_out.calibration(everything)
    model = experiment.train(architecture, "final", everything, request.out / CLASSIFIER_FILE)
    shapes, names = model.references.shapes.astype(np.float16), model.references.names
    np.savez(request.out / REFERENCES_FILE, shapes=shapes, names=names)

    evaluation = Evaluation(experiment)
    figures = [
        *evaluation.held_out(held_out),
        *evaluation.unknown_makers(architecture, calibration),
        *evaluation.enrolment(),
        *evaluation.stability(held_out),
    ]
    return Bundle.seal(request.out, _card(experiment, architecture, asdict(calibration), figures))


def prepare(request: TrainingRequest) -> Experiment:
    """Read the films, and train the two networks that use no maker's name."""
    corpus = read_corpus(request.data)
    labels, groups = [c.label for c in corpus.cases], [c.group for c in corpus.cases]
    if len(set(labels)) < 2:
        raise CondyleError("training needs films of at least two makers")
    folds = assign_folds(labels, groups, request.folds, request.seed)
    finder = _finder(corpus, folds, request)
    return Experiment(corpus, folds, finder, train_describer(corpus.backgrounds, request), request)


def _finder(corpus: Corpus, folds: NDArray[np.intp], request: TrainingRequest) -> Network:
    """A site keeps the shipped finder, which does not depend on the makers."""
    path = request.out / FINDER_FILE
    if corpus.public:
        # One fold is kept from the finder, to show what it does with films that are new to it.
        films = [film for film, fold in zip(corpus.films, folds, strict=True) if fold]
        network = train_finder(films, corpus.backgrounds, request, fingerprint(corpus.cases))
        examples = np.stack([finder_input(film[:32, :32]) for film in films[:2]])
        export(network, examples, path, free_axes=(0, 2, 3))
    else:
        path.write_bytes(Bundle.open(SHIPPED / "implant").read(FINDER_FILE))
    return Network(path.read_bytes(), Compute(threads=1))


def _card(
    experiment: Experiment, architecture: str, calibration: dict[str, float], figures: list[Figure]
) -> Card:
    request, cases, public = experiment.request, experiment.corpus.cases, experiment.corpus.public
    return Card(
        name="implant",
        version=request.version,
        architecture=architecture,
        labels=MAKERS,
        calibration=calibration,
        trained_on=_PUBLIC_SOURCES if public else (_SITE_SOURCE, *_PUBLIC_SOURCES),
        licence="CC BY 4.0" if public else "The site's own; the finder is CC BY 4.0",
        command=request.command,
        method=(
            f"{request.folds}-fold cross-validation of {len(cases)} films in "
            f"{len({case.group for case in cases})} groups. No group is split, every film counts, "
            "and each fold's temperature and thresholds come from the other folds. Intervals draw "
            "whole groups. The shipped classifier is then trained on all films, with thresholds "
            "from all folds. Finder and describer never see a maker's name. Every network is "
            "measured as a CPU runs it."
        ),
        figures=tuple(figures),
        untested=_UNTESTED,
    )
