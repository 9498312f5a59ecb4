"""Trains, measures and seals a grader, on phantoms or on a cohort of graded exams."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from condyle_models.acl.finder import Finder
from condyle_models.acl.grader import GRADER_FILE, GRADES, TEAR_OR_NOT
from condyle_models.acl.phantom.atlas import load_atlas
from condyle_models.acl.training.architectures import Architecture
from condyle_models.acl.training.exams import Cohort, Exam
from condyle_models.acl.training.grader_figures import Reading, can_tell_tears, grader_figures
from condyle_models.acl.training.grader_fitting import FittedGrader, fit_grader, inputs_of
from condyle_models.acl.training.phantom_exams import (
    ATLAS_FOLDER,
    PHANTOMS,
    training_phantoms,
    whole_phantoms,
)
from condyle_models.errors import CondyleError
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card
from condyle_models.training.export import export
from condyle_models.training.request import TrainingRequest
from condyle_models.training.statistics import assign_folds

_PHANTOM_COUNTS = (4_500, 150, 300)  # training, validation, test
_VALIDATION_FOLDS = 7  # One of seven is about the paper's 15%.


def train_on_phantoms(
    request: TrainingRequest, architecture: Architecture, finder: Finder
) -> Bundle:
    atlas, view = load_atlas(request.data / ATLAS_FOLDER), architecture.stored_view
    counts = [max(6, round(count * min(1, request.effort))) for count in _PHANTOM_COUNTS]
    rngs = np.random.default_rng([request.seed, 1]).spawn(3)
    training = training_phantoms(rngs[0], atlas, view, counts[0])
    validation = whole_phantoms(rngs[1], atlas, finder, view, counts[1])
    fitted = fit_grader("acl", request, architecture, GRADES, training, validation)
    test = whole_phantoms(rngs[2], atlas, finder, view, counts[2])
    method = (
        f"Trained on {counts[0]} phantoms and calibrated on {counts[1]} more. Measured on"
        f" {counts[2]} unseen whole phantom series from the same generator, through the finder."
    )
    cohort = Cohort(training, {}, PHANTOMS, simulated=True)
    return _seal(request, fitted, cohort, [fitted.read(exam) for exam in test], method)


def train_on_cohort(request: TrainingRequest, architecture: Architecture, cohort: Cohort) -> Bundle:
    """Cross-validate by patient for the figures, then fit the grader that ships on everyone."""
    exams = cohort.exams
    if (found := sum(exam.slab is not None for exam in exams)) <= len(exams) / 2:
        raise CondyleError(f"the ligament was found in {found} of {len(exams)} usable exams")
    labels = GRADES if can_tell_tears(Counter(exam.grade for exam in exams)) else TEAR_OR_NOT
    torn = {exam.patient for exam in exams if exam.grade != "normal"}
    normal = {exam.patient for exam in exams} - torn
    if min(len(torn), len(normal)) < (least := max(request.folds, 4)):
        raise CondyleError(
            f"training needs {least} patients with a tear and {least} without;"
            f" there are {len(torn)} and {len(normal)}"
        )

    def fit_on(name: str, members: Sequence[Exam]) -> FittedGrader:
        rarer = min(len({e.patient for e in members} & kind) for kind in (torn, normal))
        training, validation = _split(members, max(2, min(_VALIDATION_FOLDS, rarer)), request.seed)[
            0
        ]
        return fit_grader(name, request, architecture, labels, training, validation)

    readings = []
    for fold, (others, test) in enumerate(_split(exams, request.folds, request.seed), start=1):
        fitted = fit_on(f"acl-fold{fold}", others)
        readings += [fitted.read(exam) for exam in test]
    method = (
        f"{request.folds}-fold cross-validation by patient, through the finder. Each fold's"
        " checkpoint and thresholds come from patients outside it. The sealed grader was then"
        f" fitted in the same way on all {len(exams)} exams; {len(cohort.left_out)} other rows"
        " were left out as not gradable."
    )
    return _seal(request, fit_on("acl", exams), cohort, readings, method)


def _split(exams: Sequence[Exam], folds: int, seed: int) -> list[tuple[list[Exam], list[Exam]]]:
    """For each fold, the exams outside it and those in it."""
    assigned = assign_folds([e.grade for e in exams], [e.patient for e in exams], folds, seed)
    return [
        (
            list(compress(exams, assigned != fold)),
            list(compress(exams, assigned == fold)),
        )
        for fold in range(folds)
    ]


def _seal(
    request: TrainingRequest,
    fitted: FittedGrader,
    cohort: Cohort,
    readings: list[Reading],
    method: str,
) -> Bundle:
    simulated = cohort.simulated or request.simulated
    examples = [exam for exam in cohort.exams if exam.slab is not None][:2]
    export(fitted.network, inputs_of(examples, fitted.architecture), request.out / GRADER_FILE)
    elsewhere = "Any real ligament, torn or intact" if simulated else "Other hospitals and scanners"
    card = Card(
        name="acl",
        version=request.version,
        architecture=fitted.architecture.description,
        labels=fitted.labels,
        calibration=fitted.calibration,
        trained_on=(cohort.source,),
        licence=cohort.source.licence,
        command=request.command,
        method=f"{method} An exam without a grade is an error in each rate, and in no AUC.",
        figures=grader_figures(readings, fitted.labels, "simulated" if simulated else "real"),
        untested=(
            elsewhere,
            "Grafts that the request does not mention",
            "Metal and motion artefacts",
            "Children",
        ),
    )
    return Bundle.seal(request.out, card)
