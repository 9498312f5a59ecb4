"""Taking an object in, by whatever protocol it came. Success means that it is on the disk."""

import filecmp
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from condyle.bell import Topic
from condyle.logs import log
from condyle.receive import scheduling
from condyle.receive.arrival import Arrival, read_arrival, same_patient
from condyle.receive.status import ObjectRefusedError, StoreStatus
from condyle.site import Site
from condyle.store import studies
from condyle.store.columns import insert_row
from condyle.store.tables import Instance, Origin, Study, StudyState

ANOTHER_PATIENT = "it names another patient than the rest of its study"
UID_REUSED = "its SOP Instance UID came before, with another patient or study"
OTHER_CONTENT = "its SOP Instance UID came before, with other pixels"

_WRITE_BYTES, _SYNC_EVERY_BYTES = 1 << 20, 4 << 20
_STUDY = select(Study).filter_by(uid=bindparam("uid"))
_NAMESAKES = select(Instance.study_id, Instance.file, Instance.aside).filter_by(
    sop_uid=bindparam("uid")
)


class Outcome(StrEnum):
    STORED = "stored"
    KEPT_ASIDE = "kept_aside"
    DUPLICATE = "duplicate"
    IGNORED = "ignored"


@dataclass(frozen=True)
class Receipt:
    """`instance` is the new row, where there is one. `new_work` says that a job came nearer."""

    outcome: Outcome
    instance: Instance | None = None
    new_work: bool = False


def take_in(
    site: Site,
    chunks: Iterable[bytes | memoryview],
    sender: str,
    *,
    fetched: bool = False,
    study_uid: str | None = None,
) -> Receipt:
    """Store a DICOM file that comes in pieces, and wake the workers.

    With `study_uid`, an object of any other study is refused.

    Raises:
        ObjectRefusedError: Nothing was stored, and `chunks` may not have been read to its end.
    """
    started = time.monotonic()
    try:
        receipt = _store(site, chunks, sender, fetched, study_uid)
    except ObjectRefusedError as refusal:
        site.metrics.objects.labels("refused").inc()
        log.warning("refused", sender=sender, reason=str(refusal), exc_info=refusal.__cause__)
        raise
    site.metrics.objects.labels(receipt.outcome).inc()
    if receipt.new_work:
        site.bell.ring(Topic.JOBS)
    if instance := receipt.instance:
        site.metrics.stage_seconds.labels("receive", instance.queue).observe(
            time.monotonic() - started
        )
        if instance.aside:
            log.warning("kept_aside", study=instance.study_id, reason=instance.aside)
    return receipt


def _store(
    site: Site,
    chunks: Iterable[bytes | memoryview],
    sender: str,
    fetched: bool,
    study_uid: str | None,
) -> Receipt:
    path, keep = None, False
    try:
        if site.images.free_bytes() < site.settings.limits.min_free_mb << 20:
            raise ObjectRefusedError(StoreStatus.OUT_OF_RESOURCES, "the disk is nearly full")
        name = site.images.new_name(site.now())
        path = site.images.path(name)
        size = _write(site, name, chunks)
        durable = site.images.make_durable(name)  # The disk works while the rows are made.
        arrival = read_arrival(path, site.settings, site.now())
        if arrival is None:
            return Receipt(Outcome.IGNORED)
        if study_uid not in (None, arrival.study.uid):
            raise ObjectRefusedError(StoreStatus.NOT_ASKED_FOR, "it belongs to another study")
        instance = arrival.instance
        instance.file, instance.size_bytes, instance.sender = name, size, sender
        if fetched:
            instance.origin = Origin.FETCHED
        if size > _SYNC_EVERY_BYTES:  # Other writers must not wait for a large object's sync.
            durable.result()
        with site.database.transaction() as connection:
            receipt = _admit(site, connection, arrival)
            durable.result()
            # From here the file stays: a commit that reports an error may still have happened.
            keep = receipt.instance is not None
    except (OSError, SQLAlchemyError) as error:
        where = "disk" if isinstance(error, OSError) else "database"
        raise ObjectRefusedError(
            StoreStatus.OUT_OF_RESOURCES, f"the {where} cannot be written; send again later"
        ) from error
    finally:
        if path and not keep:
            path.unlink(missing_ok=True)
    return receipt


def _write(site: Site, name: str, chunks: Iterable[bytes | memoryview]) -> int:
    """A large object goes to the disk as it comes, which leaves little for the last sync."""
    size, limit_mb = 0, site.settings.limits.object_mb
    syncs: list[Future[None]] = []
    with site.images.path(name).open("xb", _WRITE_BYTES) as file:
        for chunk in chunks:
            size += len(chunk)
            if size > limit_mb << 20:
                raise ObjectRefusedError(StoreStatus.PAST_LIMIT, f"larger than {limit_mb} MB")
            file.write(chunk)
            if size // _SYNC_EVERY_BYTES > len(syncs) and all(one.done() for one in syncs[-1:]):
                syncs.append(site.images.make_durable(name))
    for sync in syncs:  # Linux reports a failed write to one sync only.
        sync.result()
    return size


def _admit(site: Site, connection: Connection, arrival: Arrival) -> Receipt:
    instance = arrival.instance
    study = connection.execute(_STUDY, {"uid": arrival.study.uid}).first()
    namesakes = connection.execute(_NAMESAKES, {"uid": instance.sop_uid}).all()
    if any(_same_file(site, instance, other.file) for other in namesakes):
        return Receipt(Outcome.DUPLICATE)

    original = next((other for other in namesakes if other.aside is None), None)
    if study and not same_patient(study, arrival.study):
        instance.aside = ANOTHER_PATIENT
        with Session(connection) as session, session.begin():
            studies.hold(session.get_one(Study, study.id), "its images disagree about the patient")
    elif original and not (study and original.study_id == study.id):
        instance.aside = UID_REUSED
    elif original and original.file is None:
        return Receipt(Outcome.DUPLICATE)
    elif original:
        instance.aside = OTHER_CONTENT

    instance.study_id = study.id if study else insert_row(connection, arrival.study)
    instance.id = insert_row(connection, instance)
    if instance.aside == OTHER_CONTENT:
        scheduling.schedule_comparison(connection, instance)
    if instance.aside:
        return Receipt(Outcome.KEPT_ASIDE, instance, new_work=True)
    if study and study.state is StudyState.WITHDRAWN:
        return Receipt(Outcome.STORED, instance)
    new_work = scheduling.schedule(connection, instance, site.settings)
    return Receipt(Outcome.STORED, instance, new_work)


def _same_file(site: Site, new: Instance, old_file: str | None) -> bool:
    if old_file is None:
        return False
    stored = site.images.path(old_file)
    return stored.exists() and filecmp.cmp(site.images.path(new.file), stored, shallow=False)
