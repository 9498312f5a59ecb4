"""Who is asking, what they may do, and the record of what they did."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, status
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from condyle.roles import Role
from condyle.site import Site
from condyle.store import tokens
from condyle.store.accounts import SignIn
from condyle.store.audit import AuditEntry, write_entry

COOKIE = "condyle_session"

_A_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Caller:
    """`name` is what the audit log calls them. With a `room`, they see that room only."""

    name: str
    role: Role
    room: str | None
    user_id: int | None = None


@dataclass(frozen=True)
class Secrets:
    bearer: str | None
    cookie: str | None


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _secrets(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    cookie: Annotated[str | None, Depends(APIKeyCookie(name=COOKIE, auto_error=False))],
) -> Secrets:
    if bearer:
        return Secrets(bearer.credentials, None)
    if cookie and request.method not in ("GET", "HEAD"):
        sent = request.headers.get("X-CSRF-Token", "")
        if not hmac.compare_digest(sent.encode(), csrf_token(cookie).encode()):
            raise HTTPException(status.HTTP_403_FORBIDDEN, "the page is out of date: reload it")
    return Secrets(None, cookie)


TheSite = Annotated[Site, Depends(_site)]
TheSecrets = Annotated[Secrets, Depends(_secrets)]


def csrf_token(cookie: str) -> str:
    """Pages carry it, and send it back with each change. Another site can read neither."""
    return hmac.new(cookie.encode(), b"csrf", "sha256").hexdigest()


def recognise(site: Site, secrets: Secrets, *, active: bool = True) -> Caller | None:
    """An `active` request keeps a sign-in from going idle."""
    with site.database.read() as session:
        if secrets.bearer:
            return _holder(tokens.find(session, secrets.bearer))
        sign_in = session.get(SignIn, tokens.digest(secrets.cookie)) if secrets.cookie else None
    now = site.now()
    if sign_in is None or sign_in.expires_at <= now:
        return None
    user, idle = sign_in.user, now - sign_in.seen_at
    caller = Caller(user.name, user.role, None, user.id) if user else _holder(sign_in.token)
    if caller is None or caller.room:
        return caller
    if (user and user.disabled) or idle > timedelta(minutes=site.settings.access.idle_minutes):
        return None
    if active and idle > _A_MINUTE:
        with site.database.write() as session:
            session.execute(update(SignIn).filter_by(digest=sign_in.digest).values(seen_at=now))
    return caller


def _holder(token: tokens.Token | None) -> Caller | None:
    if token is None or token.revoked_at:
        return None
    return Caller(token.actor, token.role, token.room)


def identify(request: Request, site: TheSite, secrets: TheSecrets) -> Caller:
    caller = request.state.caller = recognise(site, secrets)
    if caller is None:
        raise HTTPException(
            status.HTTP_401_UNAUTHORIZED,
            "sign in, or send a valid bearer token: make one with `condyle token create`",
            {"WWW-Authenticate": "Bearer"},
        )
    return caller


TheCaller = Annotated[Caller, Depends(identify)]


def _only(*roles: Role, rooms: bool = False) -> Any:
    async def check(caller: TheCaller) -> Caller:
        if caller.room and not rooms:
            raise HTTPException(status.HTTP_403_FORBIDDEN, "a room's token sees its room only")
        if caller.role not in roles:
            raise HTTPException(status.HTTP_403_FORBIDDEN, f"this needs the role {roles[0]}")
        return caller

    return Depends(check)


Staff = Annotated[Caller, _only(*Role)]
Radiographer = Annotated[Caller, _only(Role.RADIOGRAPHER, Role.ADMIN, rooms=True)]
Radiologist = Annotated[Caller, _only(Role.RADIOLOGIST, Role.ADMIN)]
Admin = Annotated[Caller, _only(Role.ADMIN)]


def note(session: Session, site: Site, actor: str, action: str, subject: str = "") -> None:
    """Audit a change in the transaction that makes it."""
    write_entry(session, site.now(), actor, action, subject)


def audit(site: Site, caller: Caller, action: str, subject: str = "") -> None:
    with site.database.write() as session:
        note(session, site, caller.name, action, subject)


def audit_list(site: Site, caller: Caller, action: str, ids: Iterable[int]) -> None:
    if shown := " ".join(map(str, ids)):
        audit(site, caller, action, shown)


def audit_once(site: Site, caller: Caller, action: str, subject: str) -> None:
    """One entry a minute for a view that takes many requests, as a series of slices does."""
    latest = select(AuditEntry).filter_by(actor=caller.name).order_by(AuditEntry.id.desc())
    with site.database.read() as session:
        entries = session.scalars(latest.limit(10)).all()
    recent = [(e.action, e.subject) for e in entries if site.now() - e.at < _A_MINUTE]
    if (action, subject) not in recent:
        audit(site, caller, action, subject)
