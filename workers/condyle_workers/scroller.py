"""The job that stores a series for the console's viewer. No result waits for it."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from condyle.site import Site
from condyle.store.tables import Job, Picture, Result
from condyle_models.analyzer import Analyzer
from condyle_models.imaging.jpeg import encode_jpeg
from condyle_workers.task import Conclusion, nothing

_BARE = (
    select(Result)
    .where(Result.key_slice.is_not(None))
    .where(~exists().where(Picture.result_id == Result.id, Picture.number == 1))
    .order_by(Result.id.desc())
)


class ScrollerTask:
    """Revisions may share their last slice. Each has a job, which takes the newest still bare."""

    def __init__(self, site: Site, session: Session, job: Job) -> None:
        self._result = session.scalars(_BARE.filter_by(instance_id=job.instance_id)).first()
        sources = self._result.sources if self._result else []
        self._files = site.images.paths(source.file for source in sources)

    def perform(self, analyzer: Analyzer) -> Conclusion:
        result = self._result
        if not (result and result.pipeline and self._files):
            return nothing
        jpegs = [encode_jpeg(one) for one in analyzer.slices(result.pipeline, self._files)]

        def conclude(session: Session, job: Job) -> list[Result]:
            if session.scalar(_BARE.filter_by(id=result.id)):
                session.add_all(
                    Picture(result_id=result.id, number=number, jpeg=jpeg)
                    for number, jpeg in enumerate(jpegs, 1)
                )
            return []

        return conclude

    def give_up(self, reason: str) -> Conclusion:
        return nothing
