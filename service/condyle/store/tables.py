"""The way of a study as tables: study, instance, job, result, delivery."""

from datetime import date, datetime
from enum import StrEnum
from uuid import UUID, uuid4, uuid5

from sqlalchemy import BigInteger, ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from condyle.store.columns import NEVER_REUSE_IDS, Base, Id, belongs_to
from condyle.store.names import search_key
from condyle_models.finding import Finding, Status
from condyle_models.imaging.kinds import Kind


class StudyState(StrEnum):
    """Only an open study is analysed and reported."""

    OPEN = "open"
    HELD = "held"
    WITHDRAWN = "withdrawn"


class Origin(StrEnum):
    """Only a live image raises an alert; a fetched one is not reported at all."""

    LIVE = "live"
    ARCHIVE = "archive"
    FETCHED = "fetched"


class Queue(StrEnum):
    """Photographs queue with MR: both are judged by the study, and no patient waits for them."""

    RADIOGRAPH = "radiograph"
    MR = "mr"


class JobKind(StrEnum):
    FILM = "film"
    MR_STUDY = "mr_study"
    COMPARE = "compare"
    SHADOW = "shadow"
    SCROLLER = "scroller"


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Study(Base):
    __tablename__ = "studies"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[Id]
    uid: Mapped[str] = mapped_column(unique=True)
    patient_id: Mapped[str] = mapped_column(index=True)
    patient_issuer: Mapped[str]
    patient_name: Mapped[str]
    # Compared byte by byte, so that the index serves a search for the start of a name.
    name_key: Mapped[str] = mapped_column(
        String().with_variant(String(collation="C"), "postgresql"),
        index=True,
        default=lambda context: search_key(context.get_current_parameters()["patient_name"]),
    )
    birth_date: Mapped[date | None]
    accession: Mapped[str] = mapped_column(index=True)
    description: Mapped[str]
    taken_on: Mapped[date | None]
    received_at: Mapped[datetime] = mapped_column(index=True)
    state: Mapped[StudyState] = mapped_column(default=StudyState.OPEN, index=True)
    state_reason: Mapped[str | None]


class Instance(Base):
    """One received object.

    Attributes:
        file: Relative to the image folder; None once the file has been removed.
        sender: The calling AE title, which stands for the room.
        exposure: What the FOR PROCESSING and FOR PRESENTATION images of one exposure share.
        expected_slices: The size of the series, where its header gives it.
        aside: Why this object is kept but never analysed.
    """

    __tablename__ = "instances"
    __table_args__ = (Index(None, "study_id", "series_uid"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    study_id: Mapped[int] = belongs_to("studies")
    series_uid: Mapped[str]
    sop_uid: Mapped[str] = mapped_column(index=True)
    sop_class_uid: Mapped[str]
    kind: Mapped[Kind] = mapped_column(String(16), default="radiograph")
    queue: Mapped[Queue]
    file: Mapped[str | None] = mapped_column(unique=True)
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    sender: Mapped[str]
    scanner: Mapped[str]
    origin: Mapped[Origin]
    received_at: Mapped[datetime] = mapped_column(index=True)
    for_processing: Mapped[bool]
    exposure: Mapped[str]
    derived_from_uid: Mapped[str]
    expected_slices: Mapped[int | None]
    aside: Mapped[str | None] = mapped_column(index=True)

    study: Mapped[Study] = relationship()


class Job(Base):
    """Work on an instance, or on all MR slices up to it. While it runs, `due_at` ends the lease."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "queue", "due_at"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    kind: Mapped[JobKind]
    queue: Mapped[Queue]
    study_id: Mapped[int] = belongs_to("studies")
    instance_id: Mapped[int] = belongs_to("instances")
    background: Mapped[bool]
    state: Mapped[JobState] = mapped_column(default=JobState.WAITING)
    attempts: Mapped[int] = mapped_column(default=0)
    lease: Mapped[UUID | None]
    created_at: Mapped[datetime]
    due_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]
    note: Mapped[str | None]

    study: Mapped[Study] = relationship()
    instance: Mapped[Instance] = relationship()


class Result(Base):
    """A finding about one or more instances. It is never edited, only superseded.

    Attributes:
        single_view: The newest view's own finding, where `finding` is fused from several.
        shadow: What a model in shadow mode said. No clinician sees it.
        reported: The finding was written to the outbox; `predecessor` is the one it revises.
        brightness: With `contrast` and `grain`, the image's `Traits`, which show drift.
    """

    __tablename__ = "results"
    __table_args__ = (
        Index(None, "sender", "id"),
        Index(None, "pipeline", "id"),
        Index(None, "pipeline", "reviewed", "superseded", "urgency", "id"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    uuid: Mapped[UUID] = mapped_column(default=uuid4)
    study_id: Mapped[int] = belongs_to("studies")
    instance_id: Mapped[int] = belongs_to("instances")
    created_at: Mapped[datetime] = mapped_column(index=True)
    sender: Mapped[str]
    origin: Mapped[Origin]
    pipeline: Mapped[str | None]
    status: Mapped[Status]
    label: Mapped[str | None]
    urgency: Mapped[int]
    side: Mapped[str | None]
    finding: Mapped[Finding]
    single_view: Mapped[Finding | None]
    shadow: Mapped[Finding | None]
    test: Mapped[bool]
    reported: Mapped[bool] = mapped_column(default=False)
    reviewed: Mapped[bool] = mapped_column(default=False)
    key_slice: Mapped[int | None]
    brightness: Mapped[float | None]
    contrast: Mapped[float | None]
    grain: Mapped[float | None]
    superseded: Mapped[bool] = mapped_column(default=False)
    revision: Mapped[int] = mapped_column(default=1)
    predecessor_id: Mapped[int | None] = mapped_column(ForeignKey("results.id"), index=True)
    repeat_of_id: Mapped[int | None] = mapped_column(ForeignKey("results.id"), index=True)

    study: Mapped[Study] = relationship()
    instance: Mapped[Instance] = relationship()
    sources: Mapped[list[Instance]] = relationship(secondary="sources", order_by=Instance.id)
    predecessor: Mapped["Result | None"] = relationship(
        foreign_keys=predecessor_id, remote_side="Result.id"
    )

    def uid(self, role: str) -> str:
        """A DICOM UID that is the same on every retry (PS3.5 B.2)."""
        return f"2.25.{uuid5(self.uuid, role).int}"

    def lineage(self) -> list["Result"]:
        """The earlier revisions, newest first."""
        earlier, result = [], self.predecessor
        while result:
            earlier.append(result)
            result = result.predecessor
        return earlier

    def last_reported(self) -> "Result | None":
        """The earlier revision that the outside world knows."""
        return next((result for result in self.lineage() if result.reported), None)


class Source(Base):
    __tablename__ = "sources"

    result_id: Mapped[int] = belongs_to("results", primary_key=True)
    instance_id: Mapped[int] = belongs_to("instances", primary_key=True)


class Picture(Base):
    """Number 0 shows a result's evidence; from 1 on come the slices of its series."""

    __tablename__ = "pictures"

    result_id: Mapped[int] = belongs_to("results", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    jpeg: Mapped[bytes]


class Delivery(Base):
    """One part of a report for one destination."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "state", "destination", "due_at"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    result_id: Mapped[int] = belongs_to("results")
    destination: Mapped[str]
    part: Mapped[str]
    state: Mapped[DeliveryState] = mapped_column(default=DeliveryState.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    refusals: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime]
    delivered_at: Mapped[datetime | None]
    error: Mapped[str | None]

    result: Mapped[Result] = relationship()
