"""Deliveries: written with their result, and retried until they have arrived."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session

from condyle.delivery.destination import DeliveryError, Destination, RefusedError
from condyle.store.tables import Delivery, DeliveryState, Origin, Result, Study, StudyState

LONGEST_BACK_OFF = timedelta(seconds=30)
MOST_REFUSALS = 8

_PENDING = (
    select(Delivery)
    .filter_by(state=DeliveryState.PENDING, destination=bindparam("destination"))
    .join(Delivery.result)
    .join(Result.study)
    .where(Study.state == StudyState.OPEN)
)
_NEXT_DUE = _PENDING.with_only_columns(func.min(Delivery.due_at))
_FIRST_DUE = (
    _PENDING.where(Delivery.due_at <= bindparam("now"))
    .order_by(Delivery.due_at, Delivery.id)
    .limit(1)
)


def post(session: Session, result: Result, destinations: Iterable[Destination]) -> None:
    """Queue a result's reports. Those of the revision it corrects stop, lest they arrive later."""
    result.reported = True
    if earlier := result.last_reported():
        session.execute(
            update(Delivery)
            .where(Delivery.result_id == earlier.id, Delivery.state != DeliveryState.DELIVERED)
            .values(state=DeliveryState.CANCELLED)
        )
    # A correction must reach every worklist that the first report changed.
    live = any(one.origin is Origin.LIVE for one in (result, *result.lineage()))
    session.add_all(
        Delivery(result=result, destination=destination.name, part=part, due_at=result.created_at)
        for destination in destinations
        if destination.takes(result.pipeline, result.sender, live=live)
        for part in destination.parts(result.pipeline)
    )


def next_due(session: Session, destination: str) -> datetime | None:
    return session.scalar(_NEXT_DUE, {"destination": destination})


def claim(session: Session, destination: str, now: datetime) -> Delivery | None:
    """For the destination's one courier. What has failed goes to the back, and starves nothing."""
    if delivery := session.scalar(_FIRST_DUE, {"destination": destination, "now": now}):
        delivery.attempts += 1
    return delivery


def settle(delivery: Delivery, error: DeliveryError | None, now: datetime) -> None:
    """Record an attempt. A peer that is away is tried for ever; one that refuses, a few times."""
    if error is None:
        delivery.state, delivery.delivered_at, delivery.error = DeliveryState.DELIVERED, now, None
        return
    delivery.error, delivery.due_at = str(error), now + back_off(delivery.attempts)
    delivery.refusals += isinstance(error, RefusedError)
    if delivery.refusals >= MOST_REFUSALS and delivery.state is DeliveryState.PENDING:
        delivery.state = DeliveryState.FAILED


def back_off(failures: int) -> timedelta:
    return min(timedelta(seconds=1.5 ** min(failures - 1, 20)), LONGEST_BACK_OFF)


def replay(delivery: Delivery, now: datetime) -> None:
    """Send again, under the same UIDs. What was cancelled stays so: it is no longer true."""
    if delivery.state in (DeliveryState.PENDING, DeliveryState.FAILED):
        delivery.state, delivery.due_at, delivery.refusals = DeliveryState.PENDING, now, 0
