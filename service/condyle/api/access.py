"""Who is asking."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request, status
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from condyle.roles import Role
from condyle.site import Site
from condyle.store import tokens
from condyle.store.audit import AuditEntry


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    room: str | None


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def identify(site: TheSite, credentials: Credentials) -> Caller:
    with site.database.read() as session:
        token = tokens.find(session, credentials.credentials) if credentials else None
    if token is None:
        raise HTTPException(
            status.HTTP_401_UNAUTHORIZED,
            "a valid bearer token is needed: make one with `condyle token create`",
            {"WWW-Authenticate": "Bearer"},
        )
    return Caller(f"token {token.id} ({token.name})", token.role, token.room)


TheCaller = Annotated[Caller, Depends(identify)]


def audit(site: Site, caller: Caller, action: str, subject: str = "") -> None:
    with site.database.write() as session:
        session.add(AuditEntry(at=site.now(), actor=caller.name, action=action, subject=subject))
