"""Fits one grader: weights on the training patients, everything else on the validation patients."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.covariance import LedoitWolf
from torch import Tensor, nn
from torch.nn import functional

from condyle_models.acl.grader import decide
from condyle_models.acl.intensity import network_input
from condyle_models.acl.training.architectures import Architecture, Stage
from condyle_models.acl.training.exams import Exam
from condyle_models.acl.training.grader_figures import SENSITIVITY, SPECIFICITY, Reading
from condyle_models.acl.training.grader_networks import GraderNetwork
from condyle_models.acl.volume import Pixels, resample
from condyle_models.errors import CondyleError
from condyle_models.runtime.network import softmax
from condyle_models.training.request import TrainingRequest
from condyle_models.training.statistics import fit_temperature
from condyle_models.training.trainer import Schedule, Task, fit, predict

_BATCH = 8
_STRANGENESS_MARGIN = 1.25


@dataclass(frozen=True)
class FittedGrader:
    architecture: Architecture
    labels: tuple[str, ...]
    network: GraderNetwork
    calibration: dict[str, float]

    def read(self, exam: Exam) -> Reading:
        """What the service would answer."""
        truth = self.labels[class_of(exam, self.labels)]
        if exam.slab is None:
            return Reading(
                exam.patient, truth, None, np.full(len(self.labels), 1 / len(self.labels))
            )
        logits, _, strangeness = predict(self.network, inputs_of([exam], self.architecture))
        scores = softmax(logits[0], self.calibration["temperature"])
        familiar = strangeness[0] <= self.calibration["max_strangeness"]
        label = decide(scores, self.labels, self.calibration) if familiar else None
        return Reading(exam.patient, truth, label, scores)


def fit_grader(
    name: str,
    request: TrainingRequest,
    architecture: Architecture,
    labels: tuple[str, ...],
    training: Sequence[Exam],
    validation: Sequence[Exam],
) -> FittedGrader:
    training, validation = (
        [e for e in part if e.slab is not None] for part in (training, validation)
    )
    held_out = np.array([class_of(exam, labels) for exam in validation])
    if len({class_of(e, labels) for e in training}) < len(labels) or len(set(held_out > 0)) < 2:
        raise CondyleError("too few patients of some grade to both train and validate: add more")

    torch.manual_seed(request.seed)
    try:
        network = architecture.build(len(labels), request.pretrained and not request.init_weights)
    except OSError as error:
        raise CondyleError(
            "the pretrained weights cannot be downloaded: give a file with --init-weights"
        ) from error
    if request.init_weights:
        network.load_body(request.init_weights)
    for stage in architecture.stages:
        _run_stage(
            f"{name}-{stage.name}",
            request,
            architecture,
            stage,
            network,
            labels,
            training,
            validation,
        )

    _learn_the_familiar(network, training, architecture)
    logits, _, strangeness = predict(network, inputs_of(validation, architecture), _BATCH)
    calibration = asdict(architecture.view) | thresholds(logits, strangeness, held_out)
    return FittedGrader(architecture, labels, network, calibration)


def thresholds(
    logits: NDArray[np.float32], strangeness: NDArray[np.float32], truth: NDArray[np.intp]
) -> dict[str, float]:
    """From exams that the grader has not learnt from."""
    temperature = fit_temperature(logits, truth)
    return {
        "temperature": temperature,
        "tear_threshold": tear_threshold(1 - softmax(logits, temperature)[:, 0], truth > 0),
        "max_strangeness": _STRANGENESS_MARGIN * float(np.percentile(strangeness, 99)),
    }


def class_of(exam: Exam, labels: Sequence[str]) -> int:
    return labels.index(exam.grade if exam.grade in labels else "tear")


def tear_threshold(scores: NDArray[np.float64], torn: NDArray[np.bool_]) -> float:
    """The cut that best clears the release gate's two bounds; of equals, the nearest to 0.5."""
    ordered = np.unique(scores)
    cuts = np.append((ordered[1:] + ordered[:-1]) / 2, 0.5)
    called = scores >= cuts[:, None]
    missed = (~called[:, torn]).mean(1) / (1 - SENSITIVITY)
    false_alarms = called[:, ~torn].mean(1) / (1 - SPECIFICITY)
    return float(cuts[np.lexsort((np.abs(cuts - 0.5), np.maximum(missed, false_alarms)))[0]])


def inputs_of(exams: Sequence[Exam], architecture: Architecture, scale: float = 1.0) -> Pixels:
    return np.stack([_input(np.asarray(e.slab, np.float32), architecture, scale) for e in exams])


def _input(slab: Pixels, architecture: Architecture, scale: float) -> Pixels:
    kept = slice(architecture.margin_px, architecture.margin_px + architecture.view.side_px)
    return network_input(np.stack([resample(pixels, scale) for pixels in slab[:, kept, kept]]))


def _run_stage(
    name: str,
    request: TrainingRequest,
    architecture: Architecture,
    stage: Stage,
    network: GraderNetwork,
    labels: tuple[str, ...],
    training: Sequence[Exam],
    validation: Sequence[Exam],
) -> None:
    classes = np.array([class_of(exam, labels) for exam in training])
    # Rare grades are oversampled here, after the split, so no copy can reach another fold.
    chances = 1 / np.bincount(classes)[classes] / len(labels)
    inputs = inputs_of(validation, architecture, stage.scale)
    truth = np.array([class_of(exam, labels) for exam in validation])

    def draw(rng: np.random.Generator) -> tuple[Pixels, NDArray[np.int64]]:
        picks = rng.choice(len(training), stage.batch, p=chances)
        slabs = [stage.augment(rng, np.asarray(training[i].slab, np.float32)) for i in picks]
        return np.stack([_input(slab, architecture, stage.scale) for slab in slabs]), classes[picks]

    def score(candidate: nn.Module) -> float:
        scores = softmax(predict(candidate, inputs, _BATCH)[0])
        if architecture.metric == "accuracy":
            return float(np.mean(scores.argmax(1) == truth))
        return float(np.log(scores[np.arange(len(truth)), truth] + 1e-6).mean())

    digest = sha256(f"{request.pretrained} {request.init_weights} {classes.tolist()}".encode())
    for exam in (*training, *validation):
        digest.update(np.asarray(exam.slab)[:, ::8, ::8].tobytes())
    network.body.requires_grad_(stage.body_rate > 0)
    task = Task(
        name,
        draw,
        _loss,
        digest.hexdigest(),
        rate=lambda parameter: stage.body_rate if parameter.startswith("body") else 1.0,
        score=score,
    )
    slabs = max(stage.epochs * len(training), stage.least_slabs) * request.effort
    steps = max(1, round(slabs / stage.batch))
    fit(
        network,
        task,
        Schedule(steps, stage.learning_rate, stage.weight_decay, seed=request.seed),
        request.work,
    )


def _loss(network: nn.Module, slabs: Tensor, classes: Tensor) -> Tensor:
    return functional.cross_entropy(network(slabs)[0].float(), classes)


def _learn_the_familiar(
    network: GraderNetwork, training: Sequence[Exam], architecture: Architecture
) -> None:
    sample = training[:: -(-len(training) // 1000)]
    with torch.no_grad():
        features = [network.read(torch.from_numpy(inputs_of([e], architecture)))[2] for e in sample]
    centre, whitening = familiarity(torch.cat(features).numpy())
    network.centre, network.whitening = torch.from_numpy(centre), torch.from_numpy(whitening)


def familiarity(features: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The centre of some slabs' features, and the matrix that whitens them."""
    spread = LedoitWolf(store_precision=False).fit(features.astype(np.float64))
    variances, axes = np.linalg.eigh(spread.covariance_)
    whitening = axes / np.sqrt(variances + 1e-3 * variances.mean() + 1e-8)
    return spread.location_.astype(np.float32), whitening.astype(np.float32)
