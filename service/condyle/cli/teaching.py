"""condyle tune, validate and retrain. They need the train extra."""

import shlex
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from condyle.cli.models import audited
from condyle.cli.options import (
    Bundles,
    Config,
    Effort,
    Folds,
    Simulated,
    Version,
    check_pipeline,
)
from condyle_models.errors import CondyleError, TooFewCasesError

if TYPE_CHECKING:
    from condyle_models.validation.study import Study

Rounds = Annotated[
    int | None,
    typer.Option(min=2, help="Validate on this many random splits (Monte Carlo), not on folds."),
]


def tune(
    pipeline: str,
    data: Annotated[Path, typer.Option(exists=True, help="A label table or an exported folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the bundle.")],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default DIR.html.")
    ] = None,
    version: Version = None,
    folds: Folds = 5,
    rounds: Rounds = None,
    effort: Effort = 1.0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    simulated: Simulated = False,
    bundle: Bundles = None,
    config: Config = None,
) -> None:
    """Fine-tune the model in use on the site's labels, validate it by patient, and report."""
    from condyle.settings import Settings
    from condyle.shelf import open_shelf, validation_options
    from condyle.store.models import ModelFolder
    from condyle_models.registry import PIPELINES
    from condyle_models.training.request import TrainingRequest, needing_train_extra
    from condyle_models.training.table import read_cases_of

    check_pipeline(pipeline)
    with needing_train_extra():
        from condyle_models.training import tuning
        from condyle_models.training.tutor import Course
        from condyle_models.validation.report import write_report

    settings, out = Settings.load(config), out.resolve()
    report = _in_a_folder(report or out.with_name(out.name + ".html"))
    request = TrainingRequest(
        data,
        out,
        shlex.join(["condyle", *sys.argv[1:]]),
        version or _by_the_clock(),
        folds=folds,
        effort=effort,
        seed=seed,
        simulated=simulated,
    )
    ModelFolder(settings.data_dir).vacancy(pipeline, request.version)
    shelf, options = open_shelf(settings, bundle or ()), validation_options(settings, pipeline)
    course = Course(pipeline, shelf, options, read_cases_of(PIPELINES[pipeline], data), request)
    study = tuning.tune(course, rounds)
    write_report(study, report)
    _show(study, report)


def validate(
    pipeline: str,
    report: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the HTML report.")],
    version: Annotated[
        str | None, typer.Argument(help="An added version; by default the model in use.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(exists=True, help="A label table; by default, what was read in shadow."),
    ] = None,
    simulated: Simulated = False,
    config: Config = None,
) -> None:
    """Report how a model does on the site's cases, and compare a candidate with the live one."""
    from condyle.dataset.feedback import from_shadow
    from condyle.settings import Settings
    from condyle.shelf import open_shelf, open_version, validation_options
    from condyle.site import Site
    from condyle_models.registry import PIPELINES
    from condyle_models.training.request import needing_train_extra
    from condyle_models.training.table import read_cases_of

    check_pipeline(pipeline)
    with needing_train_extra():
        from condyle_models.validation import trial
        from condyle_models.validation.report import write_report

    settings, chosen = Settings.load(config), PIPELINES[pipeline]
    _in_a_folder(report)
    shelves = [open_version(settings, pipeline, version), open_shelf(settings)]
    tested, in_use = (shelf[pipeline].card.reference for shelf in shelves)
    found, notes = None, []
    if data:
        cases = read_cases_of(chosen, data)
    elif tested == in_use:
        raise CondyleError("give --data, or the version of a candidate that has run in shadow")
    else:
        shadowed = from_shadow(Site.open(settings), chosen, tested.version, in_use)
        cases, found = list(shadowed.cases), shadowed.found
        notes = [
            f"In shadow it has read {shadowed.read} cases, and said the same as the model in use "
            f"on {shadowed.alike}. Feedback has labelled {len(cases)}."
        ]
        print(notes[0])
        if not cases:
            raise CondyleError("no case that it read in shadow has a label yet: review some")
    options, shelves = validation_options(settings, pipeline), shelves[: 1 + (tested != in_use)]
    study = trial.validate(pipeline, shelves, options, cases, found=found, simulated=simulated)
    write_report(study, report, notes)
    if study.comparison and study.data == "real":
        with audited(config, "compare model", f"{pipeline} {tested.version}") as models:
            models.note(pipeline, study.comparison)
    _show(study, report)


def retrain(
    pipeline: str,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where each run leaves its report.")],
    folds: Folds = 5,
    effort: Effort = 1.0,
    config: Config = None,
) -> None:
    """For a weekly timer: fine-tune on all feedback, and shadow the result. Never promotes."""
    from condyle.cli import models
    from condyle.dataset.export import export
    from condyle.dataset.feedback import from_feedback
    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store.models import ModelFolder
    from condyle_models.registry import PIPELINES
    from condyle_models.runtime.bundle import Bundle
    from condyle_models.training.lineage import has_learnt
    from condyle_models.training.table import read_cases

    check_pipeline(pipeline)
    site, chosen, version = Site.open(Settings.load(config)), PIPELINES[pipeline], _by_the_clock()
    last = ModelFolder(site.settings.data_dir).in_shadow().get(pipeline)
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".", dir=out)
    except OSError as error:
        raise CondyleError(f"cannot write to {out}: {error.strerror}") from error
    with scratch as folder:
        data, candidate = Path(folder, "data"), Path(folder, "bundle")
        report = out / f"{pipeline}-{version}.html"
        try:
            export(site, chosen, from_feedback(site, chosen), data)
            if last and has_learnt(Bundle.open(last), read_cases(data)):
                raise TooFewCasesError(f"{last.name}, in shadow, has learnt from all the feedback")
            tune(pipeline, data, candidate, report, version, folds, effort=effort, config=config)
        except TooFewCasesError as reason:
            print(f"No new candidate: {reason}")
            return
        models.add(candidate, config)
    models.shadow(pipeline, version, config)


def _in_a_folder(report: Path) -> Path:
    """Checked before the work, which may take hours."""
    if not report.parent.is_dir():
        raise CondyleError(f"there is no folder {report.parent}")
    return report


def _by_the_clock() -> str:
    return time.strftime("%Y%m%d-%H%M%S")


def _show(study: "Study", report: Path) -> None:
    from condyle.cli.cards import show_comparison, show_figures

    card = study.tested.card
    print(f"{card.name} {card.version} on {len(study.tested.judged)} {study.data} cases")
    show_figures(study.figures)
    show_comparison(study.comparison)
    print(f"Report: {report}")
