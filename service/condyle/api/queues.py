"""/api/v1/jobs and /api/v1/deliveries: the work in hand, and second tries."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import AliasPath, Field
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from condyle.api.access import Admin, TheSite, note
from condyle.api.shapes import Line, Page, RowId, TheWindow, View, conflict, found
from condyle.bell import Topic
from condyle.store import jobs, outbox
from condyle.store.tables import Delivery, DeliveryState, Job, JobKind, JobState, Queue

router = APIRouter(tags=["administration"])


class JobView(View):
    id: int
    study_id: int
    kind: JobKind
    queue: Queue
    state: JobState
    attempts: int
    created_at: datetime
    finished_at: datetime | None
    note: str | None


class DeliveryView(View):
    id: int
    result_id: int
    study_id: int = Field(validation_alias=AliasPath("result", "study_id"))
    destination: str
    part: str
    state: DeliveryState
    attempts: int
    due_at: datetime
    delivered_at: datetime | None
    error: str | None


@router.get("/jobs")
def list_jobs(
    site: TheSite, _: Admin, window: TheWindow, state: JobState = JobState.FAILED
) -> Page[JobView]:
    with site.database.read() as session:
        rows, following = window.rows(session, select(Job).filter_by(state=state), Job.id)
    return Page(items=[JobView.model_validate(row) for row in rows], next=following)


@router.post("/jobs/{job_id}/retry")
def retry_job(job_id: RowId, site: TheSite, caller: Admin) -> JobView:
    with site.database.write() as session:
        job = found(session.get(Job, job_id), "job")
        if job.state is not JobState.FAILED:
            raise conflict(f"this job is {job.state}: only a failed one can be retried")
        jobs.retry(job, site.now())
        note(session, site, caller.name, "retry job", str(job.id))
    site.bell.ring(Topic.JOBS)
    return JobView.model_validate(job)


@router.get("/deliveries")
def list_deliveries(
    site: TheSite,
    _: Admin,
    window: TheWindow,
    state: DeliveryState = DeliveryState.FAILED,
    destination: Line | None = None,
) -> Page[DeliveryView]:
    query = select(Delivery).filter_by(state=state).options(joinedload(Delivery.result))
    if destination:
        query = query.filter_by(destination=destination)
    with site.database.read() as session:
        rows, following = window.rows(session, query, Delivery.id)
    return Page(items=[DeliveryView.model_validate(row) for row in rows], next=following)


@router.post("/deliveries/{delivery_id}/replay")
def replay_delivery(delivery_id: RowId, site: TheSite, caller: Admin) -> DeliveryView:
    """Send a failed or waiting delivery now, under the same UIDs."""
    with site.database.write() as session:
        delivery = found(session.get(Delivery, delivery_id), "delivery")
        if delivery.state not in (DeliveryState.FAILED, DeliveryState.PENDING):
            raise conflict(f"this delivery is {delivery.state}")
        outbox.replay(delivery, site.now())
        note(session, site, caller.name, "replay delivery", str(delivery.id))
        view = DeliveryView.model_validate(delivery)
    site.bell.ring(Topic.DELIVERIES)
    return view
