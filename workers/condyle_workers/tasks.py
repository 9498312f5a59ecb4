"""The jobs that judge images, and which task does each kind of job."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from condyle.site import Site
from condyle.store import jobs
from condyle.store.results import Draft, Recorder
from condyle.store.tables import Instance, Job, JobKind, JobState, Queue, Result
from condyle_models.analyzer import Analyzer
from condyle_models.finding import Finding
from condyle_models.imaging.comparison import same_pixels
from condyle_models.imaging.jpeg import encode_jpeg
from condyle_models.imaging.kinds import Kind
from condyle_models.pipeline import Analysis
from condyle_workers.scroller import ScrollerTask
from condyle_workers.shadow import ShadowTask
from condyle_workers.task import Conclusion, Task, nothing

_IMAGES = select(Instance).filter_by(study_id=bindparam("study"), aside=None).order_by(Instance.id)
_FILMS = _IMAGES.filter_by(queue=Queue.RADIOGRAPH, for_processing=bindparam("raw"))
_SLICES = _IMAGES.filter_by(queue=Queue.MR).with_only_columns(
    Instance.file, Instance.id, Instance.kind
)
_FULLER_JOB = (
    select(Job.id)
    .filter_by(study_id=bindparam("study"), kind=JobKind.MR_STUDY, state=JobState.DONE)
    .where(Job.instance_id > bindparam("instance"))
    .limit(1)
)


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
        others = session.scalars(_FILMS, {"study": film.study_id, "raw": not film.for_processing})
        return [
            other.id
            for other in others
            if _one_exposure(*sorted((film, other), key=lambda i: not i.for_processing))
        ]


class MrStudyTask:
    """Judges a study's MR images and its photographs, all that have come so far."""

    def __init__(self, site: Site, session: Session, job: Job) -> None:
        self._site = site
        self._ids: dict[Path, int] = {}
        self._files: defaultdict[Kind, list[Path]] = defaultdict(list)
        for file, instance_id, kind in session.execute(_SLICES, {"study": job.study_id}):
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
            # Not by the jobs' own order: one that was put back takes in the newest slices.
            if session.scalar(_FULLER_JOB, {"study": job.study_id, "instance": job.instance_id}):
                job.note = "another job, with more slices, finished first"
                return []
            recorder = Recorder(session, job.study, self._site.settings, self._site.now())
            results = recorder.mr_study([draft for draft in drafts if draft.source_ids])
            session.add_all(
                jobs.follow_up(JobKind.SCROLLER, result, background=job.background)
                for result in results
                if result.key_slice is not None
            )
            return results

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
        return nothing


TASKS: Mapping[JobKind, Callable[[Site, Session, Job], Task]] = {
    JobKind.FILM: FilmTask,
    JobKind.MR_STUDY: MrStudyTask,
    JobKind.COMPARE: CompareTask,
    JobKind.SHADOW: ShadowTask,
    JobKind.SCROLLER: ScrollerTask,
}


def _one_exposure(raw: Instance, presented: Instance) -> bool:
    return presented.derived_from_uid == raw.sop_uid or presented.exposure == raw.exposure


def _draft(analysis: Analysis, ids: Mapping[Path, int]) -> Draft:
    return Draft(
        finding=analysis.finding,
        source_ids=tuple(dict.fromkeys(ids[path] for path in analysis.sources)),
        side=analysis.side,
        shadow=analysis.shadow,
        key_slice=analysis.key_slice,
        traits=analysis.traits,
        picture=encode_jpeg(analysis.picture()) if analysis.picture else None,
    )
