"""/api/v1/status, /destinations and /models: how the installation stands."""

import time
from datetime import datetime

from fastapi import APIRouter, Request
from sqlalchemy import func, select

from condyle.api.access import Admin, Staff, TheSite, audit, note
from condyle.api.shapes import View, found
from condyle.bell import Topic
from condyle.delivery.destination import DeliveryError, Destination
from condyle.shelf import open_shelf
from condyle.site import Site
from condyle.store import jobs, outbox
from condyle.store.models import ModelFolder
from condyle.store.tables import (
    Delivery,
    DeliveryState,
    Instance,
    Job,
    JobState,
    Queue,
    Study,
    StudyState,
)
from condyle_models.errors import CondyleError
from condyle_models.finding import Evidence
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card
from condyle_models.runtime.shelf import Mode

router = APIRouter(tags=["administration"])

# This says IS NOT NULL in a way that SQLite looks up in the index.
KEPT_ASIDE = select(Instance.study_id).where(Instance.aside > "")


class QueueStatus(View):
    queue: Queue
    waiting: int
    running: int
    failed: int
    oldest: datetime | None


class DestinationStatus(View):
    """`error` is from the newest delivery that has not arrived."""

    name: str
    kind: str
    pending: int
    failed: int
    error: str | None


class SystemStatus(View):
    problems: list[str]
    free_mb: int
    held_studies: int
    studies_with_images_aside: int
    queues: list[QueueStatus]
    destinations: list[DestinationStatus]


class Echo(View):
    reached: bool
    detail: str


class Replayed(View):
    deliveries: int


class ModelView(View):
    evidence: Evidence
    mode: Mode
    card: Card


@router.get("/status")
def show_status(request: Request, site: TheSite, _: Admin) -> SystemStatus:
    with site.database.read() as session:
        queues, destinations = [], []
        for queue in Queue:
            open_jobs = select(Job.state, func.count(), func.min(Job.created_at)).where(
                Job.queue == queue, Job.state.in_((*jobs.UNFINISHED, JobState.FAILED))
            )
            rows = session.execute(open_jobs.group_by(Job.state)).all()
            counts = {"waiting": 0, "running": 0, "failed": 0} | {s.value: n for s, n, _ in rows}
            oldest = min((at for state, _, at in rows if state in jobs.UNFINISHED), default=None)
            queues.append(QueueStatus(queue=queue, oldest=oldest, **counts))
        for destination in site.settings.destinations:
            undelivered = select(Delivery.state, func.count()).where(
                Delivery.destination == destination.name,
                Delivery.state.in_((DeliveryState.PENDING, DeliveryState.FAILED)),
            )
            left = dict(session.execute(undelivered.group_by(Delivery.state)).all())
            errors = undelivered.with_only_columns(Delivery.error).where(Delivery.error > "")
            destinations.append(
                DestinationStatus(
                    name=destination.name,
                    kind=destination.kind,
                    pending=left.get(DeliveryState.PENDING, 0),
                    failed=left.get(DeliveryState.FAILED, 0),
                    error=session.scalar(errors.order_by(Delivery.due_at.desc()).limit(1)),
                )
            )
        held = select(func.count()).where(Study.state == StudyState.HELD)
        return SystemStatus(
            problems=request.app.state.problems(),
            free_mb=site.images.free_bytes() >> 20,
            held_studies=session.execute(held).scalar_one(),
            studies_with_images_aside=len(set(session.scalars(KEPT_ASIDE))),
            queues=queues,
            destinations=destinations,
        )


def _destination(site: Site, name: str) -> Destination:
    return found(
        next((d for d in site.settings.destinations if d.name == name), None), "destination"
    )


@router.post("/destinations/{name:path}/echo")
def echo_destination(name: str, site: TheSite, caller: Admin) -> Echo:
    """Reach a destination without sending it a report."""
    destination = _destination(site, name)
    audit(site, caller, "echo destination", name)
    started = time.monotonic()
    try:
        destination.echo(site.settings.dicom.ae_title)
    except (DeliveryError, CondyleError) as error:
        return Echo(reached=False, detail=str(error))
    return Echo(reached=True, detail=f"answered in {(time.monotonic() - started) * 1000:.0f} ms")


@router.post("/destinations/{name:path}/replay")
def replay_destination(name: str, site: TheSite, caller: Admin) -> Replayed:
    """Send all of a destination's failed deliveries again."""
    failed = select(Delivery).filter_by(state=DeliveryState.FAILED)
    failed = failed.filter_by(destination=_destination(site, name).name)
    with site.database.write() as session:
        deliveries = session.scalars(failed).all()
        for delivery in deliveries:
            outbox.replay(delivery, site.now())
        note(session, site, caller.name, "replay failed deliveries", name)
    site.bell.ring(Topic.DELIVERIES)
    return Replayed(deliveries=len(deliveries))


@router.get("/models")
def list_models(site: TheSite, _: Staff) -> list[ModelView]:
    """The models in use, and then the candidates that run in shadow beside them."""
    shelf, candidates = open_shelf(site.settings), ModelFolder(site.settings.data_dir).in_shadow()
    modes = [(bundle.card, shelf.mode(name)) for name, bundle in shelf.bundles.items()]
    modes += [(Bundle.open(folder).card, Mode.SHADOW) for folder in candidates.values()]
    return [ModelView(evidence=card.evidence, mode=mode, card=card) for card, mode in modes]
