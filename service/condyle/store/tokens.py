"""Bearer tokens. Only their hashes are stored."""

import secrets
from collections.abc import Sequence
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

    @property
    def actor(self) -> str:
        """Its name in the audit log."""
        return f"token {self.id} ({self.name})"


def issue(session: Session, role: Role, name: str, room: str | None, now: datetime) -> str:
    secret = f"condyle_{secrets.token_urlsafe(32)}"
    session.add(Token(digest=digest(secret), name=name, role=role, room=room, created_at=now))
    return secret


def find(session: Session, secret: str) -> Token | None:
    return session.scalar(select(Token).filter_by(digest=digest(secret), revoked_at=None))


def live(session: Session) -> Sequence[Token]:
    return session.scalars(select(Token).filter_by(revoked_at=None).order_by(Token.id)).all()


def revoke(session: Session, token_id: int, now: datetime) -> Token | None:
    token = session.scalar(select(Token).filter_by(id=token_id, revoked_at=None))
    if token:
        token.revoked_at = now
    return token


def digest(secret: str) -> str:
    """A fast hash is enough for a secret of 256 random bits."""
    return sha256(secret.encode()).hexdigest()
