"""Fine-tuning: from the model in use and a site's labels to a candidate, with its evidence."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from condyle_models.analyzer import Analyzer
from condyle_models.errors import CondyleError, TooFewCasesError
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card, Data, DataSource, Figure
from condyle_models.scoring import Judged, judge
from condyle_models.training.lineage import new_to, record_learning
from condyle_models.training.statistics import assign_folds, monte_carlo
from condyle_models.training.tutor import Course, Reading, Tutor, tutor_for
from condyle_models.validation.study import Arm, Study

_SITE = DataSource(name="The site's labelled cases", licence="The site's own", credit="The site")
_BEFORE = " (before fine-tuning)"
_ALSO = "; and the site's own terms"


def tune(course: Course, rounds: int | None = None) -> Study:
    """Write the candidate to `request.out`. With `rounds`, validation is Monte Carlo."""
    request, cases, start = course.request, course.cases, course.start
    if request.out.exists() and any(request.out.iterdir()):
        raise CondyleError(f"{request.out} is not empty")
    if request.version == start.card.version:
        raise CondyleError(f"the model to start from is {request.version}: give another --version")
    tests = _splits(course, rounds)
    request.work.mkdir(mode=0o700, parents=True, exist_ok=True)
    tutor = tutor_for(course)

    pupils, readings = [], list[Reading]()
    for number, test in enumerate(tests, 1):
        others = sorted(set(range(len(cases))) - set(test))
        pupils.append(_teach(course, tutor, others, request.work / f"split-{number}"))
        readings += tutor.read(pupils[-1], test)
    held_out: dict[int, Judged] = {}
    accuracies = []
    for pupil, test in zip(pupils, tests, strict=True):
        calibration = tutor.calibrate([one for one in readings if one.case not in test])
        analyzer = _analyzer(course, _calibrated(pupil, calibration))
        judged = {index: judge(analyzer, course.name, cases[index]) for index in test}
        accuracies.append(float(np.mean([one.top_is_right for one in judged.values()])))
        held_out = judged | held_out  # A case that is tested again still counts once.

    final = _teach(course, tutor, range(len(cases)), request.work / "final")
    final = _calibrated(final, tutor.calibrate(readings))
    incumbent = _analyzer(course, start)
    before = [judge(incumbent, course.name, one.case) for one in held_out.values()]
    study = Study(
        Arm(final.card, list(held_out.values())),
        Arm(start.card, before),
        incumbent,
        _method(course, rounds, len(held_out)),
        request.simulated,
    )
    study = replace(study, more=_spread(accuracies, study.data))
    card = final.card.model_copy(
        update={
            "trained_on": tuple(dict.fromkeys((*start.card.trained_on, _SITE))),
            "licence": start.card.licence + _ALSO * (_ALSO not in start.card.licence),
            "command": request.command,
            "method": study.method,
            "figures": tuple(study.figures),
            "untested": _untested(start.card, study.absent),
            "comparison": study.comparison,
        }
    )
    shutil.copytree(final.folder, request.out, dirs_exist_ok=True)
    record_learning(request.out, cases, after=start)
    Bundle.seal(request.out, card)
    shutil.rmtree(request.work)
    return study


def _splits(course: Course, rounds: int | None) -> list[list[int]]:
    """The cases to test in each split. Patients whom the starting model knows only ever teach."""
    request, new = course.request, np.array(new_to([course.start], course.cases), np.intp)
    labels = [course.cases[index].label for index in new]
    groups = [course.cases[index].group for index in new]
    patients = Counter(label for label, _ in set(zip(labels, groups, strict=True)))
    if sum(count >= request.folds for count in patients.values()) < 2:
        found = ", ".join(f"{count} {label}" for label, count in sorted(patients.items()))
        raise TooFewCasesError(
            f"{request.folds} folds need {request.folds} patients for each of two labels, whom the "
            f"model in use has not learnt from; there are {found or 'none'}"
        )
    if rounds:
        masks = monte_carlo(labels, groups, request.folds, rounds, request.seed)
    else:
        folds = assign_folds(labels, groups, request.folds, request.seed)
        masks = [folds == fold for fold in np.unique(folds)]
    return [new[mask].tolist() for mask in masks]


def _teach(course: Course, tutor: Tutor, among: Sequence[int], folder: Path) -> Bundle:
    start = course.start
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    start.copy_files(folder)
    calibration = {**start.card.calibration, **tutor.teach(among, folder)}
    changes = {"version": course.request.version, "labels": tutor.labels}
    card = start.card.model_copy(update={**changes, "calibration": calibration})
    return replace(Bundle.seal(folder, card), compute=start.compute)


def _calibrated(bundle: Bundle, calibration: Mapping[str, float]) -> Bundle:
    merged = {**bundle.card.calibration, **calibration}
    return replace(bundle, card=bundle.card.model_copy(update={"calibration": merged}))


def _analyzer(course: Course, bundle: Bundle) -> Analyzer:
    shelf = replace(course.shelf, bundles={**course.shelf.bundles, course.name: bundle})
    return Analyzer(shelf, {course.name: course.options})


def _untested(start: Card, absent: Sequence[str]) -> tuple[str, ...]:
    """Nothing shows whether the site's cases have closed the first model's gaps, so they stay."""
    inherited = [gap for gap in start.untested if gap.endswith(_BEFORE)]
    inherited = inherited or [gap + _BEFORE for gap in start.untested if not start.comparison]
    return ("other sites", *(f"{label} cases" for label in absent), *inherited)


def _spread(accuracies: Sequence[float], data: Data) -> list[Figure]:
    values = {"mean": np.mean(accuracies), "standard deviation": np.std(accuracies, ddof=1)}
    return [
        Figure(name=f"accuracy of a split: {name}", value=value, n=len(accuracies), data=data)
        for name, value in values.items()
    ]


def _method(course: Course, rounds: int | None, tested: int) -> str:
    folds, cases = course.request.folds, course.cases
    design = f"{folds}-fold cross-validation by patient."
    if rounds:
        design = (
            f"Monte Carlo validation: {rounds} random splits, each testing one patient in {folds}. "
            "A case counts once, as it was first tested."
        )
    return (
        f"Fine-tuned from version {course.start.card.version} on {len(cases)} cases of "
        f"{len({case.group for case in cases})} patients. {design} The figures are of {tested} "
        "cases, each read by a copy that had neither learnt from its patient nor been calibrated "
        "on them. The bundle itself was then tuned on all cases."
    )
