"""One-time links: there is no default password, and nobody chooses another's."""

import secrets
from datetime import timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from condyle.roles import Role
from condyle.settings import Settings
from condyle.site import Site
from condyle.store import accounts
from condyle.store.accounts import Link, User
from condyle.store.tokens import digest

LIFETIME = timedelta(hours=24)

_REACHED_AT = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def console_url(settings: Settings) -> str:
    if settings.access.public_url:
        return str(settings.access.public_url).rstrip("/")
    http = settings.http
    host = _REACHED_AT.get(http.host, http.host)
    return f"{'https' if http.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{http.port}"


def issue(session: Session, site: Site, user: User | None, *, sets_password: bool = True) -> str:
    """A new link, which ends the user's earlier ones. Each replica prints its own first link."""
    secret, user_id = secrets.token_urlsafe(32), user.id if user else None
    ended = Link.user_id == user_id if user else Link.expires_at <= site.now()
    session.execute(delete(Link).where(ended))
    expires_at = site.now() + LIFETIME
    session.add(
        Link(
            digest=digest(secret),
            user_id=user_id,
            sets_password=sets_password,
            expires_at=expires_at,
        )
    )
    return f"{console_url(site.settings)}/welcome/{secret}"


def find(session: Session, site: Site, secret: str) -> Link | None:
    link = session.get(Link, digest(secret))
    if link is None or link.expires_at <= site.now():
        return None
    lapsed = link.user.disabled if link.user else accounts.has_administrator(session)
    return None if lapsed else link


def first_administrator_link(site: Site) -> str | None:
    with site.database.write() as session:
        return None if accounts.has_administrator(session) else issue(session, site, None)


def sign_in_link(site: Site, name: str, role: Role) -> str:
    """Signs in once with no password, as an account that is made if need be."""
    with site.database.write() as session:
        user = accounts.find_local(session, name)
        user = user or accounts.add_local(session, name, role, site.now())
        return issue(session, site, user, sets_password=False)
