"""Who did or saw what. Entries name rows by id, so they hold no patient data and outlive it."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, Session, mapped_column

from condyle.store.columns import NEVER_REUSE_IDS, Base, Id


class AuditEntry(Base):
    __tablename__ = "audit"
    __table_args__ = (Index(None, "actor", "id"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    at: Mapped[datetime] = mapped_column(index=True)
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str] = mapped_column(default="")


def write_entry(session: Session, at: datetime, actor: str, action: str, subject: str = "") -> None:
    session.add(AuditEntry(at=at, actor=actor, action=action, subject=subject))
