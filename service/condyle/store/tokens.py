"""Bearer tokens. Only their hashes are stored."""

import secrets
from datetime import datetime
from hashlib import sha256

from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session, mapped_column

from condyle.roles import Role
from condyle.store.columns import NEVER_REUSE_IDS, Base, Id


class Token(Base):
    """With a `room`, the token sees only what that AE title sent."""

    __tablename__ = "tokens"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[Id]
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    role: Mapped[Role]
    room: Mapped[str | None]
    created_at: Mapped[datetime]
    revoked_at: Mapped[datetime | None]


def issue(session: Session, role: Role, name: str, room: str | None, now: datetime) -> str:
    secret = f"condyle_{secrets.token_urlsafe(32)}"
    session.add(Token(digest=digest(secret), name=name, role=role, room=room, created_at=now))
    return secret


def find(session: Session, secret: str) -> Token | None:
    return session.scalar(select(Token).filter_by(digest=digest(secret), revoked_at=None))


def digest(secret: str) -> str:
    """A fast hash is enough for a secret of 256 random bits."""
    return sha256(secret.encode()).hexdigest()
