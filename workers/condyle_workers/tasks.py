"""What each kind of job does.

A task reads its rows as the job is claimed, works with no transaction open, and returns its
conclusion: a function that writes what it found, in the transaction that finishes the job.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from condyle.site import Site
from condyle.store.results import Draft, Recorder
from condyle.store.tables import Instance, Job, JobKind, JobState, Queue, Result
from condyle_models.analyzer import Analyzer
from condyle_models.finding import Finding
from condyle_models.imaging.comparison import same_pixels
from condyle_models.imaging.kinds import Kind
from condyle_models.pipeline import Analysis
from condyle_workers.shadow import ShadowTask

Conclusion = Callable[[Session, Job], list[Result]]


class Task(Protocol):
    def perform(self, analyzer: Analyzer) -> Conclusion: ...

    def give_up(self, reason: str) -> Conclusion: ...


class FilmTask:
    def __init__(self, site: Site, session: Session, job: Job) -> None:
        self._site, self._instance = site, job.instance

    def perform(self, analyzer: Analyzer) -> Conclusion:
        path = self._site.images.path(self._instance.file)
        return self._conclusion(_draft(analyzer.analyze_film(path), {path: self._instance.id}))

    def give_up(self, reason: str) -> Conclusion:
        return self._conclusion(Draft(Finding.failed(reason), (self._instance.id,)))

    def _conclusion(self, draft: Draft) -> Conclusion:
        def conclude(session: Session, job: Job) -> list[Result]:
            twin_ids = self._twin_ids(session)
            if twin_ids and self._instance.for_processing:
                job.note = "the FOR PRESENTATION image of this exposure is judged instead"
                return []
            recorder = Recorder(session, job.study, self._site.settings, self._site.now())
            return [recorder.film(draft, twin_ids)]

        return conclude

    def _twin_ids(self, session: Session) -> list[int]:
        """The same exposure in its other form: FOR PROCESSING or FOR PRESENTATION."""
        film = self._instance
        others = select(Instance).filter_by(
            study_id=film.study_id,
            queue=Queue.RADIOGRAPH,
            aside=None,
            for_processing=not film.for_processing,
        )
        return [
            other.id
            for other in session.scalars(others)
            if _one_exposure(*sorted((film, other), key=lambda i: not i.for_processing))
        ]


class MrStudyTask:
    """Judges a study's MR images and its photographs, all that have come so far."""

    def __init__(self, site: Site, session: Session, job: Job) -> None:
        self._site = site
        slices = select(Instance.file, Instance.id, Instance.kind).filter_by(
            study_id=job.study_id, queue=Queue.MR, aside=None
        )
        self._ids: dict[Path, int] = {}
        self._files: defaultdict[Kind, list[Path]] = defaultdict(list)
        for file, instance_id, kind in session.execute(slices.order_by(Instance.id)):
            if file:
                self._ids[path := site.images.path(file)] = instance_id
                self._files[kind].append(path)
                job.instance_id = instance_id

    def perform(self, analyzer: Analyzer) -> Conclusion:
        analyses = [
            analysis
            for kind, files in self._files.items()
            for analysis in (
                analyzer.analyze_study(files)
                if kind == "mr"
                else analyzer.analyze_photographs(files)
            )
        ]
        return self._conclusion([_draft(analysis, self._ids) for analysis in analyses])

    def give_up(self, reason: str) -> Conclusion:
        return self._conclusion([Draft(Finding.failed(reason), tuple(self._ids.values()))])

    def _conclusion(self, drafts: list[Draft]) -> Conclusion:
        def conclude(session: Session, job: Job) -> list[Result]:
            done = select(Job.id).filter_by(study=job.study, kind=job.kind, state=JobState.DONE)
            # Not by the jobs' own order: one that was put back takes in the newest slices.
            if session.scalar(done.where(Job.instance_id > job.instance_id).limit(1)):
                job.note = "another job, with more slices, finished first"
                return []
            recorder = Recorder(session, job.study, self._site.settings, self._site.now())
            return recorder.mr_study([draft for draft in drafts if draft.source_ids])

        return conclude


class CompareTask:
    """Drops an object that was kept aside, if it is only a known image encoded differently."""

    def __init__(self, site: Site, session: Session, job: Job) -> None:
        self._site, self._copy = site, job.instance
        original = select(Instance.file).filter_by(sop_uid=job.instance.sop_uid, aside=None)
        self._original_file = session.scalar(original)

    def perform(self, analyzer: Analyzer) -> Conclusion:
        paths = [self._site.images.path(file) for file in (self._original_file, self._copy.file)]
        if not same_pixels(*paths):
            return self.give_up("the pixels differ")

        def conclude(session: Session, job: Job) -> list[Result]:
            session.execute(delete(Instance).filter_by(id=self._copy.id))
            paths[1].unlink()
            return []

        return conclude

    def give_up(self, reason: str) -> Conclusion:
        return lambda session, job: []


TASKS: Mapping[JobKind, Callable[[Site, Session, Job], Task]] = {
    JobKind.FILM: FilmTask,
    JobKind.MR_STUDY: MrStudyTask,
    JobKind.COMPARE: CompareTask,
    JobKind.SHADOW: ShadowTask,
}


def _one_exposure(raw: Instance, presented: Instance) -> bool:
    return presented.derived_from_uid == raw.sop_uid or presented.exposure == raw.exposure


def _draft(analysis: Analysis, ids: Mapping[Path, int]) -> Draft:
    slices = () if analysis.slices is None else analysis.slices
    pictures = enumerate((analysis.picture, *slices))
    return Draft(
        finding=analysis.finding,
        source_ids=tuple(dict.fromkeys(ids[path] for path in analysis.sources)),
        side=analysis.side,
        shadow=analysis.shadow,
        key_slice=analysis.key_slice,
        traits=analysis.traits,
        pictures=tuple((n, _jpeg(picture)) for n, picture in pictures if picture is not None),
    )


def _jpeg(picture: NDArray[np.uint8]) -> bytes:
    pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    return cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
