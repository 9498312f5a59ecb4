"""People, their sign-ins, and the one-time links that let them in. Secrets are stored hashed."""

from datetime import datetime
from typing import Annotated

from pydantic import StringConstraints
from sqlalchemy import ForeignKey, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from condyle.roles import Role
from condyle.store.columns import NEVER_REUSE_IDS, Base, Id
from condyle.store.tokens import Token

# Without brackets, so that no name reads like a token's or a provider's in the audit log.
UserName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w .'@-]{0,63}$")]


class User(Base):
    """`login` is the folded name of a local account, or an identity provider's issuer and subject.

    A user is disabled, never deleted, so that the audit log keeps its meaning.
    """

    __tablename__ = "users"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[Id]
    login: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    role: Mapped[Role]
    local: Mapped[bool] = mapped_column(default=True)
    password_hash: Mapped[str | None]
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime]


class SignIn(Base):
    """One browser's cookie. It stands for a user, or for the token that a screen was given."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    token_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"))
    seen_at: Mapped[datetime]
    expires_at: Mapped[datetime]

    user: Mapped[User | None] = relationship(lazy="joined")
    token: Mapped[Token | None] = relationship(lazy="joined")


class Link(Base):
    """Without a user, it makes the first administrator."""

    __tablename__ = "links"

    digest: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    sets_password: Mapped[bool]
    expires_at: Mapped[datetime]

    user: Mapped[User | None] = relationship(lazy="joined")


def find_local(session: Session, name: str) -> User | None:
    return session.scalar(select(User).filter_by(login=name.strip().casefold(), local=True))


def add_local(session: Session, name: str, role: Role, now: datetime) -> User:
    user = User(login=name.casefold(), name=name, role=role, created_at=now)
    session.add(user)
    session.flush()
    return user


def has_administrator(session: Session) -> bool:
    able = select(User.id).filter_by(role=Role.ADMIN, disabled=False)
    return session.scalar(able.limit(1)) is not None


def sign_out_everywhere(session: Session, user: User) -> None:
    """Links that are still unused end too."""
    for table in (SignIn, Link):
        session.execute(delete(table).filter_by(user_id=user.id))
