"""A hospital's own exams: a table of DICOM folders and grades."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import track

from condyle_models.acl.finder import Finder
from condyle_models.acl.frames import Series, read_series
from condyle_models.acl.grader import GRADES
from condyle_models.acl.history import mentions_reconstruction
from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.selection import select
from condyle_models.acl.slab import View
from condyle_models.acl.stack import Stack
from condyle_models.acl.training.exams import Cohort, Exam, find_slab
from condyle_models.acl.volume import Volume
from condyle_models.errors import CondyleError, UnreadableImageError
from condyle_models.imaging.header import is_simulated
from condyle_models.runtime.card import DataSource
from condyle_models.training.table import Case, read_cases

_SOURCE = DataSource(name="The site's own exams", licence="The site's terms", credit="The site")


def read_archive(table: Path, finder: Finder, view: View) -> Cohort:
    """Each row's `file` is a study's folder, a series' folder, or one multi-frame file."""
    cases = read_cases(table, (*GRADES, "tear"))
    exams, left_out, simulated = read_exams(cases, finder, view, SeriesRules())
    return Cohort(list(exams.values()), left_out, _SOURCE, simulated)


def read_exams(
    cases: Sequence[Case], finder: Finder, view: View, rules: SeriesRules
) -> tuple[dict[int, Exam], dict[str, str], bool]:
    """The exams by their case's index, why others are left out, and whether any is simulated."""
    exams, left_out, simulated = {}, {}, False
    listed: dict[str, Path] = {}
    for index, case in enumerate(track(cases, "Reading exams", console=Console(stderr=True))):
        study, _ = read_series(p for p in (case.file, *case.file.rglob("*")) if p.is_file())
        try:
            stack = stack_to_grade(study, rules)
            slab = find_slab(finder, Volume.from_stack(stack), view)
        except UnreadableImageError as error:
            left_out[str(case.file)] = str(error)
            continue
        instance = stack.middle.text("SOPInstanceUID") or str(case.file)
        if (first := listed.setdefault(instance, case.file)) != case.file:
            raise CondyleError(f"{first} and {case.file} hold the same series: list it once")
        simulated |= is_simulated(stack.middle.header)
        exams[index] = Exam(case.label, case.group, slab)
    return exams, left_out, simulated


def stack_to_grade(study: list[Series], rules: SeriesRules) -> Stack:
    selection = select(study, rules)
    if not selection.knees:
        reasons = sorted({reason for _, reason in selection.passed_over}) or ["there is no DICOM"]
        raise UnreadableImageError("no series can be graded: " + "; ".join(reasons))
    if len(selection.knees) > 1:
        raise UnreadableImageError("it holds two knees: give each knee's series its own row")
    if mentions_reconstruction(header for series in study for header in series.headers):
        raise UnreadableImageError("the ligament was reconstructed")
    stack = selection.knees[0][0].stack
    if stack.hole_mm:
        raise UnreadableImageError("a slice is missing")
    return stack
