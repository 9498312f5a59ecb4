"""Writing results: what each one revises, and whether the outside world must hear of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, selectinload

from condyle.settings import Settings
from condyle.store import outbox, tallies
from condyle.store.tables import Instance, Origin, Picture, Queue, Result, Study
from condyle_models.finding import Finding, Status
from condyle_models.imaging.traits import Traits
from condyle_models.pipeline import Urgency
from condyle_models.registry import PIPELINES
from condyle_models.wording import describe

_CURRENT = (
    select(Result)
    .filter_by(study_id=bindparam("study"), superseded=False)
    .options(selectinload(Result.sources))
    .order_by(Result.id)
)
_SOURCES = select(Instance).where(Instance.id.in_(bindparam("ids"))).order_by(Instance.id)


@dataclass(frozen=True)
class Draft:
    """A result before it is written. `picture` is its evidence, as JPEG."""

    finding: Finding
    source_ids: tuple[int, ...]
    side: str | None = None
    shadow: Finding | None = None
    picture: bytes | None = None
    key_slice: int | None = None
    traits: Traits | None = None


class Recorder:
    """Writes the results of one job, inside its transaction."""

    def __init__(self, session: Session, study: Study, settings: Settings, now: datetime) -> None:
        self._session, self._study, self._settings, self._now = session, study, settings, now
        self._current = session.scalars(_CURRENT, {"study": study.id}).all()

    def film(self, draft: Draft, twin_ids: Sequence[int] = ()) -> Result:
        """A radiograph's result. It replaces that of its FOR PROCESSING twin, or of a failed try.

        Where the pipeline fuses views, it also replaces that of the other views of this side.
        """
        same_exposure = {*draft.source_ids, *twin_ids}
        replaced = [result for result in self._current if _source_ids(result) & same_exposure]
        views = self._other_views(draft)
        for result in replaced:
            result.superseded = True
        result = self._new(draft, views or next(iter(replaced), None))
        if views:
            self._fuse(result, same_exposure)
        if result.pipeline and PIPELINES[result.pipeline].for_room:
            result.repeat_of_id = self._first_try(result)
        return self._publish(result, draft)

    def mr_study(self, drafts: Sequence[Draft]) -> list[Result]:
        """The results of all series. Together they replace the study's earlier MR results."""
        earlier = [result for result in self._current if result.instance.queue is Queue.MR]
        written = []
        # A chosen series goes first, so that it inherits the grade of the one it displaces.
        for draft in sorted(drafts, key=lambda draft: draft.finding.pipeline is None):
            before = _revised_by(draft, earlier)
            if before:
                earlier.remove(before)
                if (before.finding, _source_ids(before)) == (draft.finding, set(draft.source_ids)):
                    continue
            written.append(self._publish(self._new(draft, before), draft))
        for result in earlier:
            result.superseded = True
        return written

    def _new(self, draft: Draft, predecessor: Result | None) -> Result:
        sources = list(self._session.scalars(_SOURCES, {"ids": draft.source_ids}))
        if predecessor:
            predecessor.superseded = True
        return Result(
            study=self._study,
            instance=sources[-1],
            sources=sources,
            created_at=self._now,
            sender=sources[-1].sender,
            origin=sources[-1].origin,
            pipeline=draft.finding.pipeline,
            side=draft.side,
            finding=draft.finding,
            shadow=draft.shadow,
            key_slice=draft.key_slice,
            test=self._settings.test_mode,
            predecessor=predecessor,
            revision=predecessor.revision + 1 if predecessor else 1,
            **(asdict(draft.traits) if draft.traits else {}),
        )

    def _other_views(self, draft: Draft) -> Result | None:
        """Without a stated side, two films may show different shoulders."""
        name = draft.finding.pipeline
        if not (name and PIPELINES[name].fuse and draft.side and draft.finding.scores):
            return None
        alike = (r for r in self._current if (r.pipeline, r.side) == (name, draft.side))
        return next((result for result in alike if result.finding.scores), None)

    def _fuse(self, result: Result, same_exposure: set[int]) -> None:
        assert result.pipeline
        assert result.predecessor
        fuse = PIPELINES[result.pipeline].fuse
        assert fuse
        others = [source for source in result.predecessor.sources if source.id not in same_exposure]
        newest = {r.instance_id: r.single_view or r.finding for r in reversed(result.lineage())}
        if others:
            result.single_view = result.finding
            result.finding = fuse([*(newest[source.id] for source in others), result.finding])
            result.sources = [*others, result.instance]

    def _first_try(self, result: Result) -> int | None:
        """With no side stated, a film that follows a good one is more likely the other knee."""
        tries = (
            earlier.repeat_of_id or earlier.id
            for earlier in self._current
            if (earlier.pipeline, earlier.side) == (result.pipeline, result.side)
            and not earlier.superseded
            and (result.side or earlier.urgency != Urgency.NORMAL)
        )
        return next(tries, None)

    def _publish(self, result: Result, draft: Draft) -> Result:
        known = result.last_reported()
        if known and result.pipeline is None:  # What was reported must be taken back.
            result.pipeline = known.pipeline
            result.finding = result.finding.model_copy(update={"pipeline": known.pipeline})
        finding = result.finding
        result.status, result.label = finding.status, finding.label
        result.urgency = describe(finding).urgency
        self._session.add(result)
        self._session.flush()
        tallies.count(self._session, result)
        if draft.picture:
            self._session.add(Picture(result_id=result.id, number=0, jpeg=draft.picture))
        if known:
            news = (known.label, known.side, known.test) != (result.label, result.side, result.test)
        else:
            judged = finding.status in (Status.OK, Status.ABSTAINED) and draft.shadow is None
            news = judged and result.origin is not Origin.FETCHED
        if news:
            outbox.post(self._session, result, self._settings.destinations)
        return result


def _source_ids(result: Result) -> set[int]:
    return {source.id for source in result.sources}


def _revised_by(draft: Draft, earlier: Sequence[Result]) -> Result | None:
    """The earlier result for the same knee, or else for the same series."""
    name = draft.finding.pipeline
    same_series = [result for result in earlier if _source_ids(result) & set(draft.source_ids)]
    same_knee = [r for r in earlier if name and (r.pipeline, r.side) == (name, draft.side)]
    both = [result for result in same_series if result in same_knee]
    return next(iter([*both, *same_knee, *same_series]), None)
