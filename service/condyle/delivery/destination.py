"""What every kind of destination can do."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import StringConstraints, field_validator

from condyle.section import Section
from condyle_models.registry import PIPELINES

if TYPE_CHECKING:
    from condyle.reports.report import Report

Send = Callable[["Report", str], None]
CONNECT_TIMEOUT_S, ANSWER_TIMEOUT_S = 5, 30


class DeliveryError(Exception):
    """The peer is away or busy, for all reports alike. The message is logged: no patient data."""


class RefusedError(DeliveryError):
    """The peer is there, and will not take this part of this report."""


class Destination(Section):
    """One `[[destinations]]` table. `pipelines` and `senders` narrow what it gets."""

    # Whether it changes a worklist, which a study from the archive must not.
    alerts: ClassVar[bool] = False

    name: Annotated[str, StringConstraints(min_length=1, max_length=64)]
    pipelines: tuple[str, ...] | None = None
    senders: tuple[str, ...] | None = None

    @field_validator("pipelines")
    @classmethod
    def _known_pipelines(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if unknown := set(names or ()) - set(PIPELINES):
            raise ValueError(f"{', '.join(unknown)} is not one of {', '.join(PIPELINES)}")
        return names

    def takes(self, pipeline: str | None, sender: str, *, live: bool) -> bool:
        return (
            (self.pipelines is None or pipeline in self.pipelines)
            and (self.senders is None or sender in self.senders)
            and (live or not self.alerts)
        )

    def parts(self, pipeline: str | None) -> tuple[str, ...]:
        """The deliveries that one report makes, each with a state of its own."""
        return ("message",)

    @abstractmethod
    def connect(self, own_ae_title: str) -> AbstractContextManager[Send]:
        """A function that sends one part of a report, and returns only once the peer has it."""

    @abstractmethod
    def echo(self, own_ae_title: str) -> None:
        """Reach the peer without sending a report, or raise `DeliveryError`."""


class Record(Destination):
    """A worklist or a patient's record.

    A verdict for the room is about an exposure that may be discarded, so it goes there only where
    `pipelines` names it.
    """

    alerts: ClassVar[bool] = True

    def takes(self, pipeline: str | None, sender: str, *, live: bool) -> bool:
        stays_in_room = pipeline and PIPELINES[pipeline].for_room and self.pipelines is None
        return not stays_in_room and super().takes(pipeline, sender, live=live)

    @staticmethod
    def require_patient_id(report: Report) -> None:
        if not report.header.PatientID:
            raise RefusedError("the images have no Patient ID to file the result under")


class Archive(Destination):
    """A destination for DICOM objects.

    Attributes:
        room_key_images: Also send the key images of exposures that may have been discarded.
    """

    room_key_images: bool = False

    def parts(self, pipeline: str | None) -> tuple[str, ...]:
        stays_in_room = pipeline and PIPELINES[pipeline].for_room and not self.room_key_images
        return ("sr",) if stays_in_room else ("sr", "key_image")
