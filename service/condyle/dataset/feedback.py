"""The cases that people have labelled in the console."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import joinedload, selectinload

from condyle.dataset.export import Labelled, LeftOut
from condyle.dataset.pseudonyms import Pseudonyms
from condyle.site import Site
from condyle.store.feedback import Feedback, truth
from condyle.store.opinions import Opinion
from condyle.store.tables import Result, Study, StudyState
from condyle_models.acl.history import OPERATED
from condyle_models.finding import Finding, ModelReference
from condyle_models.pipeline import Pipeline
from condyle_models.training.table import Case

_WITH_IMAGES = (selectinload(Result.sources), joinedload(Result.study))


def from_feedback(site: Site, pipeline: Pipeline) -> Iterator[Labelled | LeftOut]:
    """The newest feedback on each result stands. Each view of an implant is a case of its own."""
    said = select(Result, truth()).where(*_current(site, pipeline))
    said = said.where(Result.id.in_(select(Feedback.result_id))).order_by(Result.id)
    with site.database.read() as session:
        rows = session.execute(said.options(*_WITH_IMAGES)).all()
    for result, label in rows:
        origin = f"result {result.id}"
        files = site.images.paths(source.file for source in result.sources)
        if label is None:
            yield LeftOut(origin, "it was kept for the patient's or the dose's sake")
        elif label not in pipeline.labels:
            yield LeftOut(origin, f"its label is {label}")
        elif (result.shadow or result.finding).reason == OPERATED:
            yield LeftOut(origin, OPERATED)
        elif not (files and all(file.exists() for file in files)):
            yield LeftOut(origin, "its images have been removed")
        elif pipeline.takes == "radiograph":
            yield from (Labelled(origin, label, [file]) for file in files)
        else:
            yield Labelled(origin, label, files)


@dataclass(frozen=True)
class Shadowed:
    """What a candidate and the model in use both read.

    Attributes:
        alike: Of the cases `read`, those on which both gave the same label, or none.
        found: For each of the labelled `cases`, the candidate's finding and then the other's.
    """

    read: int
    alike: int
    cases: Sequence[Case]
    found: Sequence[tuple[Finding, Finding]]


def from_shadow(site: Site, pipeline: Pipeline, version: str, in_use: ModelReference) -> Shadowed:
    query = select(Result, Opinion.finding, truth()).join(Opinion).order_by(Result.id)
    query = query.where(Opinion.version == version, *_current(site, pipeline))
    with site.database.read() as session:
        rows = session.execute(query.options(*_WITH_IMAGES)).all()
    pseudonyms, alike, cases, found = Pseudonyms.of(site), [], [], []
    for result, ours, label in rows:
        theirs = result.shadow or result.single_view or result.finding
        if theirs.model != in_use:
            continue
        alike.append(ours.label == theirs.label)
        sources = result.sources[-1:] if pipeline.takes == "radiograph" else result.sources
        files = site.images.paths(source.file for source in sources)
        if label in pipeline.labels and files:
            group = pseudonyms.patient(result.study.patient_id, result.study.uid)
            cells = {"origin": f"result {result.id}"}
            cases.append(Case(files[0], label, group, cells, tuple(files[1:])))
            found.append((ours, theirs))
    return Shadowed(len(alike), sum(alike), cases, found)


def _current(site: Site, pipeline: Pipeline) -> list[ColumnElement[bool]]:
    """Results of an interface trial count only while the trial lasts."""
    return [
        Result.pipeline == pipeline.name,
        ~Result.superseded,
        Result.test == site.settings.test_mode,
        Result.study.has(Study.state == StudyState.OPEN),
    ]
