"""The job in which a candidate reads what the model in use has read."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from condyle.shelf import open_shelf
from condyle.site import Site
from condyle.store.models import ModelFolder
from condyle.store.opinions import Opinion
from condyle.store.tables import Instance, Job, Queue, Result
from condyle_models.analyzer import Analyzer
from condyle_models.finding import Finding
from condyle_models.scoring import finding_on
from condyle_workers.task import Conclusion, nothing

# This process's candidate for each pipeline, loaded by its first job.
_WARM: dict[str, tuple[Path, Analyzer]] = {}


class ShadowTask:
    """It writes no result, so nothing is alerted or delivered."""

    def __init__(self, site: Site, session: Session, job: Job) -> None:
        self._site = site
        newest = select(Result).filter_by(instance_id=job.instance_id).order_by(Result.id.desc())
        result = session.scalars(newest).first()
        assert result
        self._result_id, self._name = result.id, result.pipeline or ""
        self._candidate = ModelFolder(site.settings.data_dir).in_shadow().get(self._name)
        images = [job.instance]
        if job.instance.queue is Queue.MR:
            # The other series may hold the history that rules a grade out.
            study = select(Instance).filter_by(study_id=job.study_id, queue=Queue.MR, aside=None)
            images = list(session.scalars(study))
        self._files = site.images.paths(image.file for image in images)
        self._own = site.images.paths(image.file for image in result.sources)

    def perform(self, analyzer: Analyzer) -> Conclusion:
        if self._candidate is None:  # It has left the shadow since the job was made.
            return nothing
        folder, settings = self._candidate, self._site.settings
        if folder != _WARM.get(self._name, (None,))[0]:
            _WARM[self._name] = folder, Analyzer(open_shelf(settings, [folder]), settings.pipelines)
        candidate = _WARM[self._name][1]
        return self._conclusion(finding_on(candidate, self._name, self._files, self._own))

    def give_up(self, reason: str) -> Conclusion:
        return self._conclusion(Finding.failed(reason))

    def _conclusion(self, finding: Finding) -> Conclusion:
        def conclude(session: Session, job: Job) -> list[Result]:
            if self._candidate:
                version = self._candidate.name
                session.merge(Opinion(result_id=self._result_id, version=version, finding=finding))
            return []

        return conclude
