"""Sends what the outbox holds for one destination, oldest first.

Of several services, one at a time serves a destination, so a revision never overtakes its report.
"""

from contextlib import ExitStack

from condyle.bell import Topic
from condyle.delivery.destination import DeliveryError, Destination, RefusedError, Send
from condyle.logs import log
from condyle.loop import Loop
from condyle.reports.report import Report
from condyle.site import Site
from condyle.store import outbox
from condyle.store.tables import Delivery

_MOST_ON_ONE_CONNECTION = 32


def courier(site: Site, destination: Destination) -> Loop:
    loop = Loop(f"courier {destination.name}", Round(site, destination))
    site.bell.listen(Topic.DELIVERIES, loop.wake)
    return loop


class Round:
    """One turn of a courier. While the peer is away, one delivery at a time probes for it."""

    def __init__(self, site: Site, destination: Destination) -> None:
        self._site, self._destination = site, destination
        self._failures = 0
        self._resting_until = site.now()

    def __call__(self) -> float | None:
        self._site.right_of_way.give_way()
        with self._site.database.read() as session:
            due_at = outbox.next_due(session, self._destination.name)
        if due_at is None:
            return None
        wait_s = (max(due_at, self._resting_until) - self._site.now()).total_seconds()
        if wait_s > 0:
            return wait_s
        with self._site.database.alone_at(f"courier {self._destination.name}") as alone:
            if alone:
                self._deliver()
        return 0 if alone else None

    def _deliver(self) -> None:
        site, send = self._site, None
        with ExitStack() as connection:
            for _ in range(_MOST_ON_ONE_CONNECTION):
                site.right_of_way.give_way()
                with site.database.write() as session:
                    delivery = outbox.claim(session, self._destination.name, site.now())
                if delivery is None:
                    return
                try:
                    send = send or connection.enter_context(
                        self._destination.connect(site.settings.dicom.ae_title)
                    )
                    self._send(send, delivery)
                except DeliveryError as error:
                    self._settle(delivery, error)
                    if not isinstance(error, RefusedError):
                        return
                except Exception as error:  # noqa: BLE001  One bad report must not stop the rest.
                    log.exception("report_failed", delivery=delivery.id)
                    reason = f"the report could not be made or sent ({type(error).__name__})"
                    self._settle(delivery, RefusedError(reason))
                    return
                else:
                    self._settle(delivery, None)

    def _send(self, send: Send, delivery: Delivery) -> None:
        with self._site.database.read() as session:
            report = Report.gather(session, self._site.images, delivery.result_id)
        send(report, delivery.part)

    def _settle(self, claimed: Delivery, error: DeliveryError | None) -> None:
        site, name, now = self._site, self._destination.name, self._site.now()
        away = error is not None and not isinstance(error, RefusedError)
        self._failures = self._failures + 1 if away else 0
        self._resting_until = now + outbox.back_off(self._failures) if away else now
        with site.database.write() as session:
            delivery = session.get(Delivery, claimed.id)
            if delivery is None:  # The patient has been erased meanwhile.
                return
            outbox.settle(delivery, error, now)
            result, queue = delivery.result, delivery.result.instance.queue
        outcome = "unreachable" if away else "refused" if error else "delivered"
        site.metrics.deliveries.labels(name, outcome).inc()
        facts = {"study": result.study_id, "destination": name, "part": delivery.part}
        if error:
            log.warning("delivery_failed", **facts, reason=str(error))
        else:
            log.info("delivered", **facts)
            waited_s = (now - result.created_at).total_seconds()
            site.metrics.stage_seconds.labels("deliver", queue).observe(waited_s)
