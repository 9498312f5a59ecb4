"""Signing in and out: by password, by a one-time link, or by a screen's token."""

import secrets
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request, Response, status
from pydantic import StringConstraints
from sqlalchemy import delete
from sqlalchemy.orm import Session

from condyle.api import links, passwords
from condyle.api.access import COOKIE, TheSecrets, TheSite, note
from condyle.api.settings import LOOPBACK
from condyle.api.shapes import FilledLine, Form, conflict
from condyle.roles import Role
from condyle.store import accounts, tokens
from condyle.store.accounts import SignIn, User, UserName

router = APIRouter(include_in_schema=False)

# The longest that browsers keep a cookie.
_SCREEN_LIFETIME = timedelta(days=400)


class Door:
    """Lets a browser in, by giving it a cookie."""

    def __init__(self, request: Request, site: TheSite) -> None:
        # Behind a proxy, only the Origin header knows what the browser sees.
        origin = request.headers.get("Origin")
        try:
            seen = urlsplit(origin or links.console_url(site.settings))
        except ValueError as error:
            raise HTTPException(status.HTTP_400_BAD_REQUEST, "Origin is not a URL") from error
        self._site, self._secure = site, seen.scheme == "https"
        if not self._secure and seen.hostname not in LOOPBACK:
            raise HTTPException(
                status.HTTP_403_FORBIDDEN,
                "signing in over the network needs HTTPS: set [http.tls], or use a TLS proxy",
            )

    def admit(self, session: Session, response: Response, who: User | tokens.Token) -> None:
        now, secret = self._site.now(), secrets.token_urlsafe(32)
        is_screen = isinstance(who, tokens.Token) and who.room is not None
        hours = timedelta(hours=self._site.settings.access.sign_in_hours)
        expires_at = now + (_SCREEN_LIFETIME if is_screen else hours)
        sign_in = SignIn(digest=tokens.digest(secret), seen_at=now, expires_at=expires_at)
        if isinstance(who, User):
            sign_in.user_id, actor = who.id, who.name
        else:
            sign_in.token_id, actor = who.id, who.actor
        session.execute(delete(SignIn).where(SignIn.expires_at <= now))
        session.add(sign_in)
        note(session, self._site, actor, "sign in")
        max_age = int(_SCREEN_LIFETIME.total_seconds()) if is_screen else None
        response.set_cookie(COOKIE, secret, max_age, secure=self._secure, httponly=True)


TheDoor = Annotated[Door, Depends()]


class Password(Form):
    name: FilledLine
    password: Annotated[str, StringConstraints(max_length=200)]


class Pairing(Form):
    token: FilledLine


class Welcome(Form):
    name: UserName | None = None
    password: passwords.NewPassword | None = None


@router.post("/sign-in", status_code=status.HTTP_204_NO_CONTENT)
def with_password(
    given: Password, request: Request, response: Response, site: TheSite, door: TheDoor
) -> None:
    throttle: passwords.Throttle = request.app.state.throttle
    address = request.client.host if request.client else ""
    throttle.attempt(given.name.casefold(), address, site.now())
    with site.database.read() as session:
        user = accounts.find_local(session, given.name)
    right = passwords.matches(user.password_hash if user else None, given.password)
    with site.database.write() as session:
        if user and right and not user.disabled:
            throttle.forgive(given.name.casefold())
            door.admit(session, response, user)
            return
        # What was typed for an unknown name is not kept: it is often a password.
        note(session, site, user.name if user else "unknown", "fail to sign in", address)
    raise HTTPException(status.HTTP_401_UNAUTHORIZED, "the name or the password is wrong")


@router.post("/sign-in/token", status_code=status.HTTP_204_NO_CONTENT)
def with_token(given: Pairing, response: Response, site: TheSite, door: TheDoor) -> None:
    with site.database.read() as session:
        token = tokens.find(session, given.token)
    if token is None:
        raise HTTPException(status.HTTP_401_UNAUTHORIZED, "the token is unknown or revoked")
    with site.database.write() as session:
        door.admit(session, response, token)


def usable_link(secret: str, site: TheSite) -> accounts.Link:
    with site.database.read() as session:
        link = links.find(session, site, secret)
    if link is None:
        raise HTTPException(
            status.HTTP_410_GONE, "this link has been used or has expired: ask for a new one"
        )
    return link


TheLink = Annotated[accounts.Link, Depends(usable_link)]


@router.post("/welcome/{secret}", status_code=status.HTTP_204_NO_CONTENT)
def with_link(
    secret: str, given: Welcome, link: TheLink, response: Response, site: TheSite, door: TheDoor
) -> None:
    if link.sets_password and not (given.password and (link.user or given.name)):
        raise HTTPException(status.HTTP_400_BAD_REQUEST, "choose a name and a password")
    hashed = passwords.hash_password(given.password or "") if link.sets_password else None
    with site.database.write() as session:
        unused = links.find(session, site, secret)
        if unused is None:
            raise conflict("this link has just been used")
        session.delete(unused)
        user = unused.user or _first_administrator(session, site, given.name or "")
        if hashed:
            user.password_hash = hashed
            accounts.sign_out_everywhere(session, user)
            note(session, site, user.name, "set password")
        door.admit(session, response, user)


def _first_administrator(session: Session, site: TheSite, name: str) -> User:
    if accounts.find_local(session, name):
        raise conflict("that name is taken")
    session.execute(delete(accounts.Link).filter_by(user_id=None))
    return accounts.add_local(session, name, Role.ADMIN, site.now())


@router.post("/sign-out", status_code=status.HTTP_204_NO_CONTENT)
def sign_out(response: Response, site: TheSite, given: TheSecrets) -> None:
    with site.database.write() as session:
        if sign_in := session.get(SignIn, tokens.digest(given.cookie or "")):
            session.delete(sign_in)
            actor = sign_in.token.actor if sign_in.token else sign_in.user and sign_in.user.name
            note(session, site, actor or "", "sign out")
    response.delete_cookie(COOKIE)
