"""Trains any of the paper's systems from a site's table of accepted and rejected films."""

from collections.abc import Sequence

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from condyle_models.errors import CondyleError
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee import PIPELINE
from condyle_models.knee.geometry import Array, Facing
from condyle_models.knee.learning.figures import Sample
from condyle_models.knee.paper.systems import (
    DISCRIMINATOR,
    FACINGS,
    LABELS,
    SYSTEMS,
    Classifier,
    prepare,
)
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card, DataSource, Figure
from condyle_models.training.export import export
from condyle_models.training.request import TrainingRequest
from condyle_models.training.statistics import assign_folds, fit_temperature, share
from condyle_models.training.table import Case, fingerprint, read_cases
from condyle_models.training.trainer import Schedule, Task, fit

SIDE_PX = 224
DISCRIMINATOR_BACKBONE = "resnet152"
CLASSIFIER_BACKBONE = "legacy_xception"
_EPOCHS = 70
_BATCH = 16
_TEST_FOLD, _CALIBRATION_FOLD = 0, 1


def build(name: str, *, pretrained: bool) -> nn.Module:
    backbone = DISCRIMINATOR_BACKBONE if name == DISCRIMINATOR else CLASSIFIER_BACKBONE
    return timm.create_model(backbone, pretrained, num_classes=2, in_chans=1)


def train(request: TrainingRequest, architecture: str) -> Bundle:
    """Split the patients as the paper splits its films: a fold to test, one to calibrate."""
    if request.folds < 3:
        raise CondyleError("training, calibration and the test need 3 folds or more")
    system = SYSTEMS[architecture]
    cases = read_cases(request.data, LABELS)
    facings = [_facing(case) if system.discriminates else None for case in cases]
    truth = np.array([LABELS.index(case.label) for case in cases])
    folds = assign_folds(
        truth.tolist(), [case.group for case in cases], request.folds, request.seed
    )
    images = [prepare(Radiograph.read(case.file), SIDE_PX) for case in cases]

    lessons: dict[str, list[tuple[Array, int]]] = {name: [] for name in system.classifiers}
    for index in np.flatnonzero(folds > _CALIBRATION_FOLD):
        name, routed = system.route(images[index], facings[index])
        lessons[name].append((routed, truth[index]))
        if system.discriminates:
            lessons.setdefault(DISCRIMINATOR, []).append((images[index], facings[index] == "right"))
    for name, examples in lessons.items():
        _learn(
            name,
            examples,
            request,
            f"{architecture} {request.folds} {fingerprint(cases)} {facings}",
        )

    card = Card(
        name=PIPELINE.name,
        version=request.version,
        architecture=architecture,
        labels=PIPELINE.labels,
        calibration={"side_px": SIDE_PX, "temperature": 1.0},
        trained_on=(DataSource(name=request.data.name, licence="the site's", credit="the site"),),
        licence="That of the site's data",
        command=request.command,
        method=f"One of {request.folds} folds of patients is the test; another calibrates.",
        figures=(),
        untested=("other hospitals", "metal", "two views on one film"),
    )
    classifier = Classifier(Bundle.seal(request.out, card))
    held_out = np.flatnonzero(folds == _CALIBRATION_FOLD)
    logits = np.array([classifier.logits(images[index])[0] for index in held_out])
    calibration = card.calibration | {"temperature": fit_temperature(logits, truth[held_out])}
    card = card.model_copy(update={"calibration": calibration})
    tested = [cases[index] for index in np.flatnonzero(folds == _TEST_FOLD)]
    figures = _test(Classifier(Bundle.seal(request.out, card)), tested, request)
    return Bundle.seal(request.out, card.model_copy(update={"figures": figures}))


def _learn(
    name: str, examples: Sequence[tuple[Array, int]], request: TrainingRequest, data: str
) -> None:
    if len({target for _, target in examples}) < 2:
        raise CondyleError(f"the {name} needs training films of both its classes")
    images = np.stack([image for image, _ in examples])
    targets = np.array([target for _, target in examples], np.int64)

    def draw(rng: np.random.Generator) -> tuple[Array, Array]:
        chosen = rng.integers(len(images), size=_BATCH)
        return images[chosen], targets[chosen]

    def loss(network: nn.Module, batch: Tensor, wanted: Tensor) -> Tensor:
        return functional.cross_entropy(network(batch), wanted)

    torch.manual_seed(request.seed)
    network = build(name, pretrained=request.pretrained)
    steps = max(2, round(request.effort * _EPOCHS * len(images) / _BATCH))
    fit(
        network,
        Task(name, draw, loss, data),
        Schedule(steps, 1e-3, seed=request.seed),
        request.work,
    )
    export(network, images[:2], request.out / f"{name}.onnx")


def _test(
    classifier: Classifier, cases: Sequence[Case], request: TrainingRequest
) -> tuple[Figure, ...]:
    found = [classifier.analyze(Radiograph.read(case.file)).finding for case in cases]
    sample = Sample([case.group for case in cases], "simulated" if request.simulated else "real")
    bad = np.array([case.label == "reject" for case in cases])
    # Where a site does not mark its doubtful films, every film counts as a plain case.
    plain = np.array([not case.says("doubtful") for case in cases])
    labels, scores = (
        np.array([f.label for f in found]),
        np.array([f.scores["reject"] for f in found]),
    )
    figures = sample.gate(labels, scores, ~bad, bad, plain)
    right = [
        f.attributes["facing"] == _facing(c)
        for f, c in zip(found, cases, strict=True)
        if f.attributes
    ]
    return (*figures, share("facing right", right, sample.data)) if right else tuple(figures)


def _facing(case: Case) -> Facing:
    for facing in FACINGS:
        if case.cells.get("facing", "").casefold() == facing:
            return facing
    raise CondyleError(f"{case.file.name}: the facing column must say left or right")
