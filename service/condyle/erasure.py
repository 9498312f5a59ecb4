"""Erasing all that Condyle keeps of one patient."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from condyle.site import Site
from condyle.store.audit import AuditEntry
from condyle.store.removal import remove_study
from condyle.store.tables import Delivery, Instance, Result, Study
from condyle_models.errors import CondyleError, UnreadableImageError
from condyle_models.imaging.files import read_outline
from condyle_models.imaging.header import text


@dataclass(frozen=True)
class Holdings:
    """What is kept of a patient.

    Attributes:
        strays: The patient's images that were kept aside in a study of somebody else.
        destinations: Where reports have gone, or may have. They are beyond Condyle's reach.
    """

    studies: tuple[Study, ...]
    strays: tuple[Instance, ...]
    destinations: tuple[str, ...]


def find_holdings(site: Site, patient_id: str, issuer: str | None = None) -> Holdings:
    if not (patient_id := patient_id.strip()):
        raise CondyleError("the patient id is empty")
    with site.database.read() as session:
        namesakes = session.scalars(
            select(Study).filter_by(patient_id=patient_id).order_by(Study.id)
        )
        studies = {s.id: s for s in namesakes if issuer in (None, s.patient_issuer)}
        strays = {
            instance: its_issuer
            for instance, its_issuer in _aside(site, session, patient_id)
            if instance.study_id not in studies and issuer in (None, its_issuer)
        }
        sent = select(Delivery.destination).join(Delivery.result).distinct()
        destinations = sorted(
            session.scalars(sent.where(Result.study_id.in_(studies), Delivery.attempts > 0))
        )
    issuers = {study.patient_issuer for study in studies.values()} | set(strays.values())
    if len(issuers) > 1:
        choices = ", ".join(map(repr, sorted(issuers)))
        raise CondyleError(f"this id may be several patients': give --issuer, one of {choices}")
    if not issuers:
        raise CondyleError("nothing is kept under this patient id")
    return Holdings(tuple(studies.values()), tuple(strays), tuple(destinations))


def erase(site: Site, holdings: Holdings, actor: str) -> None:
    """Whatever its state: an erasure also ends analysis, delivery and use for training."""

    def audit(session: Session, subject: str) -> None:
        session.add(AuditEntry(at=site.now(), actor=actor, action="erase", subject=subject))

    for study in holdings.studies:
        with site.database.write() as session:
            remove_study(session, site.images, study.id)
            audit(session, f"study {study.id}")
    for stray in holdings.strays:
        with site.database.write() as session:
            site.images.remove([stray.file])
            session.execute(delete(Instance).filter_by(id=stray.id))
            audit(session, f"instance {stray.id}")
    site.database.forget_deleted_rows()


def _aside(site: Site, session: Session, patient_id: str) -> Iterator[tuple[Instance, str]]:
    """With the issuer of its id. Only its own header says whose such an image is."""
    for instance in session.scalars(select(Instance).where(Instance.aside.is_not(None))):
        with suppress(FileNotFoundError, UnreadableImageError):
            header = read_outline(site.images.path(instance.file))
            if text(header, "PatientID") == patient_id:
                yield instance, text(header, "IssuerOfPatientID")
