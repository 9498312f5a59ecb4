"""Trains the router, on the folder of public sets or on a site's table of `file,label,group`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from condyle_models.errors import CondyleError
from condyle_models.routing import corpus, evaluation
from condyle_models.routing.lessons import Subject, Syllabus
from condyle_models.routing.network import ARCHITECTURE, RouterNetwork
from condyle_models.routing.router import LABELS, NETWORK_FILE, OTHER, Film, Router, view
from condyle_models.routing.simulations import draw_knees, draw_mr_slices
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card, DataSource, Figure
from condyle_models.runtime.network import softmax
from condyle_models.training.export import export
from condyle_models.training.request import TrainingRequest
from condyle_models.training.statistics import assign_folds, fit_temperature
from condyle_models.training.table import fingerprint
from condyle_models.training.trainer import Schedule, Task, fit, predict

_BATCH = 40
_FIRST_STEPS, _MAIN_STEPS = 550, 1650
_SIMULATIONS = 120
_PUBLIC_SOURCES = (
    DataSource(
        name="Shoulder Implant X-Ray Manufacturer Classification",
        licence="CC BY 4.0",
        credit="Okada, Stark, Feeley, doi:10.24432/C5F893",
    ),
    DataSource(
        name="FracAtlas, with model-labelled views and joints",
        licence="CC BY 4.0",
        credit="Abedeen et al., doi:10.1038/s41597-023-02432-4",
    ),
    DataSource(
        name="UNIFESP X-ray body parts, with model-labelled views and joints",
        licence="CC BY-NC-SA 4.0",
        credit="UNIFESP, doi:10.34740/KAGGLE/DSV/3399135",
    ),
    DataSource(
        name="One pyKNEEr knee MR series",
        licence="CC BY-NC-SA 4.0",
        credit="Bonaretti et al., PLOS ONE 2020",
    ),
)
_SITE_SOURCE = DataSource(name="The site's films", licence="The site's own", credit="The site")
_PUBLIC_UNTESTED = (
    "real shoulder implants from a second source, or on a film of hospital size",
    "reverse and stemless shoulder implants",
    "lateral knees with a prosthesis",
    "real plates and nails in the shoulder, beyond a handful",
    "photographs of films",
)


@dataclass(frozen=True)
class _Split:
    training: list[Subject]
    calibration: list[Subject]
    test: list[Subject]


def train(request: TrainingRequest) -> Bundle:
    if request.arch not in (None, ARCHITECTURE):
        raise CondyleError(f"the router has one architecture, {ARCHITECTURE}")
    public = corpus.is_public(request.data)
    split = _split(corpus.read_specimens(request.data), request)
    torch.manual_seed(request.seed)
    network = RouterNetwork(pretrained=request.pretrained, weights=request.init_weights)
    rng = np.random.default_rng(request.seed)
    count = max(1, round(_SIMULATIONS * min(1, request.effort)))
    knees, slices = draw_knees(rng, count), draw_mr_slices(rng, count)
    series = sorted((request.data / corpus.MR_SERIES).iterdir())[8:-8:2] if public else []
    slices += [corpus.read_film(file).pixels for file in series]

    def learn(name: str, steps: int, subjects: list[Subject]) -> None:
        draw = partial(Syllabus(subjects, knees, slices).draw, count=_BATCH)
        task = Task(name, draw, _loss, fingerprint(subject.specimen.case for subject in subjects))
        steps = max(1, round(steps * request.effort))
        fit(network, task, Schedule(steps, 1.2e-3, seed=request.seed + steps), request.work)

    further: list[Figure] = []
    if public:
        # The first stage has never met UNIFESP, so it shows what a new hospital's films would do.
        learn("router-first", _FIRST_STEPS, _without_unifesp(split.training))
        first = _package(
            network, _without_unifesp(split.calibration), request, request.work / "first"
        )
        left_out = [
            subject.specimen.case.file
            for subject in (*split.training, *split.calibration, *split.test)
            if (subject.specimen.source, subject.specimen.case.label) == (corpus.UNIFESP, OTHER)
        ]
        name = "other UNIFESP films routed, with UNIFESP left out of training"
        further.append(evaluation.share_routed(name, Router(first), left_out))
    learn("router", _MAIN_STEPS, split.training)

    bundle = _package(network, split.calibration, request, request.out)
    router = Router(bundle)
    if public:
        mr_files = sorted((request.data / "acl-masks" / "images").iterdir())
        further.append(evaluation.share_routed("knee MR slices routed", router, mr_files))
    figures = evaluation.measure(router, split.test, "simulated" if request.simulated else "real")
    method = (
        f"Split by group: {len(split.training)} films trained the network, "
        f"{len(split.calibration)} set its temperature and threshold, and {len(split.test)} give "
        "the figures. Simulated images served in training only."
    )
    measured = {"figures": (*figures, *further), "method": method}
    return Bundle.seal(request.out, bundle.card.model_copy(update=measured))


def _split(specimens: Sequence[corpus.Specimen], request: TrainingRequest) -> _Split:
    """One fold tests, with the reserved patients, and half of another calibrates."""
    films = [corpus.read_small(s.case.file, trimmed=not s.joints) for s in specimens]
    copies = corpus.find_copies(films)
    subjects = [Subject(specimens[i], films[i]) for i in np.flatnonzero(~copies).tolist()]
    strata = [subject.specimen.subject for subject in subjects]
    groups = [subject.specimen.case.group for subject in subjects]
    half_folds = assign_folds(strata, groups, 2 * request.folds, request.seed)
    split = _Split([], [], [])
    for subject, half_fold in zip(subjects, half_folds, strict=True):
        if subject.specimen.reserved or half_fold < 2:
            split.test.append(subject)
        else:
            (split.calibration if half_fold == 2 else split.training).append(subject)
    for part, members in vars(split).items():
        if absent := set(LABELS) - {subject.specimen.case.label for subject in members}:
            raise CondyleError(
                f"no {' or '.join(sorted(absent))} film is left for the {part} set: "
                f"each label needs at least {2 * request.folds} groups"
            )
    return split


def _without_unifesp(subjects: Sequence[Subject]) -> list[Subject]:
    return [subject for subject in subjects if subject.specimen.source != corpus.UNIFESP]


def _loss(network: nn.Module, views: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(network(views), labels, label_smoothing=0.03)


def _package(
    network: nn.Module, subjects: Sequence[Subject], request: TrainingRequest, folder: Path
) -> Bundle:
    """Calibrate and export, as a bundle that has no figures yet."""
    # Restaged copies are harder, and so stand in for other hospitals' films.
    films = (corpus.read_film(subject.specimen.case.file) for subject in subjects)
    views: Film = np.stack([*map(view, films), *map(view, evaluation.restaged(subjects, seed=1))])
    truth = np.tile([LABELS.index(subject.specimen.case.label) for subject in subjects], 2)
    (logits,) = predict(network, views)
    temperature = fit_temperature(logits, truth)
    threshold = evaluation.choose_threshold(softmax(logits, temperature), truth)
    folder.mkdir(exist_ok=True)
    export(network, views[:: -(-len(views) // 16)], folder / NETWORK_FILE)
    public = corpus.is_public(request.data)
    card = Card(
        name="router",
        version=request.version,
        architecture=ARCHITECTURE,
        labels=LABELS,
        calibration={"temperature": round(temperature, 3), "threshold": round(threshold, 3)},
        trained_on=_PUBLIC_SOURCES if public else (_SITE_SOURCE,),
        licence="CC BY-NC-SA 4.0" if public else _SITE_SOURCE.licence,
        command=request.command,
        method="Not measured.",
        figures=(),
        untested=_PUBLIC_UNTESTED if public else ("films from other sites",),
    )
    return Bundle.seal(folder, card)
