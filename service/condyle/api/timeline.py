"""A study's way from receipt to delivery, told from its rows."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from condyle.api.shapes import View
from condyle.store.tables import (
    Delivery,
    DeliveryState,
    Instance,
    Job,
    JobKind,
    JobState,
    Origin,
    Queue,
    Result,
    Study,
)
from condyle_models.finding import Status
from condyle_models.wording import describe

State = Literal["done", "waiting", "skipped", "trouble"]

_JOBS = {
    JobKind.FILM: "Analysis of a radiograph",
    JobKind.MR_STUDY: "Analysis of the whole study",
    JobKind.SHADOW: "Reading by the candidate in shadow",
    JobKind.SCROLLER: "Slices for the viewer",
    JobKind.COMPARE: "Comparison with the earlier copy",
}
_STATES: dict[str, State] = {
    "delivered": "done",
    "failed": "trouble",
    "cancelled": "skipped",
    Status.OK: "done",
    Status.ABSTAINED: "skipped",
    Status.NOT_APPLICABLE: "skipped",
}
_ORIGINS = {
    Origin.ARCHIVE: "An old study: it raises no alert and no HL7 message.",
    Origin.FETCHED: "Fetched for evaluation: it is not reported.",
}


class Step(View):
    """`job_id` is a job that can be retried, and `delivery_id` one that can be replayed."""

    at: datetime
    stage: Literal["receive", "analyse", "deliver"]
    state: State
    title: str
    details: list[str]
    result_id: int | None = None
    job_id: int | None = None
    delivery_id: int | None = None


def timeline(session: Session, study: Study, deliveries: list[Delivery]) -> list[Step]:
    results = session.scalars(select(Result).filter_by(study_id=study.id).order_by(Result.id))
    posted = {delivery.result_id for delivery in deliveries}
    steps = [
        *_arrivals(session, study),
        *_jobs(session, study),
        *(_result(result, posted=result.id in posted) for result in results),
        *map(_delivery, deliveries),
    ]
    return sorted(steps, key=lambda step: step.at)


def _arrivals(session: Session, study: Study) -> Iterator[Step]:
    batches: defaultdict[object, list[Instance]] = defaultdict(list)
    for one in session.scalars(select(Instance).filter_by(study_id=study.id).order_by(Instance.id)):
        batches[one.series_uid if one.queue is Queue.MR else one.id, one.aside].append(one)
    for first, *rest in batches.values():
        what = "MR image" if first.kind == "mr" else first.kind
        count = f"{len(rest) + 1} {what}{'s' if rest else ''}"
        aside = first.aside and f"Never analysed: {first.aside}."
        yield Step(
            at=first.received_at,
            stage="receive",
            state="trouble" if aside else "done",
            title=f"{'Kept aside' if aside else 'Received'} {count} from {first.sender}",
            details=[line for line in (aside, _ORIGINS.get(first.origin)) if line],
        )


def _jobs(session: Session, study: Study) -> Iterator[Step]:
    """A job that went well is told by its results."""
    for job in session.scalars(select(Job).filter_by(study_id=study.id)):
        done = job.state is JobState.DONE
        if done and not job.note:
            continue
        yield Step(
            at=job.finished_at or job.created_at,
            stage="analyse",
            state="skipped" if done else _STATES.get(job.state, "waiting"),
            title=f"{_JOBS.get(job.kind, job.kind)}: {'skipped' if done else job.state}",
            details=_troubles(job.note, job.attempts),
            job_id=job.id if job.state is JobState.FAILED else None,
        )


def _result(result: Result, *, posted: bool) -> Step:
    finding, details = result.finding, []
    if model := finding.model:
        chosen = (
            "Chosen by its geometry" if result.instance.kind == "mr" else "Routed by its pixels"
        )
        details.append(f"{chosen} for the {model.name} model, version {model.version}.")
    if finding.reason:
        details.append(f"Why: {finding.reason}.")
    if result.superseded:
        details.append("Superseded since.")
    if result.reported and not posted:
        details.append("No destination takes this result.")
    elif result.label and result.predecessor_id and not result.reported:
        details.append("Unchanged, so not sent again.")
    return Step(
        at=result.created_at,
        stage="analyse",
        state=_STATES[finding.status],
        title=("TEST " if result.test else "") + describe(finding).headline,
        details=details,
        result_id=result.id,
    )


def _delivery(delivery: Delivery) -> Step:
    replayable = delivery.state is DeliveryState.FAILED or (
        delivery.state is DeliveryState.PENDING and delivery.error
    )
    return Step(
        at=delivery.delivered_at or delivery.result.created_at,
        stage="deliver",
        state=_STATES.get(delivery.state, "waiting"),
        title=f"{part_title(delivery.part)} to {delivery.destination}: {delivery.state}",
        details=_troubles(delivery.error, delivery.attempts),
        delivery_id=delivery.id if replayable else None,
    )


def part_title(part: str) -> str:
    return "SR" if part == "sr" else part.replace("_", " ").capitalize()


def _troubles(note: str | None, attempts: int) -> list[str]:
    return [line for line in (note, f"{attempts} attempts" if attempts > 1 else None) if line]
