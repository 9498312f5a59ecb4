"""/api/v1/tokens"""

from datetime import datetime

from fastapi import APIRouter, status

from condyle.api.access import Admin, TheSite, note
from condyle.api.links import console_url
from condyle.api.shapes import FilledLine, Form, RowId, View, found
from condyle.roles import Role
from condyle.section import AeTitle
from condyle.store import tokens

router = APIRouter(prefix="/tokens", tags=["access"])


class TokenView(View):
    id: int
    name: str
    role: Role
    room: str | None
    created_at: datetime


class NewToken(Form):
    name: FilledLine
    role: Role = Role.RADIOGRAPHER
    room: AeTitle | None = None


class IssuedToken(View):
    """Shown once. Opening `link` signs a browser in with the token."""

    token: str
    link: str


@router.get("")
def list_tokens(site: TheSite, _: Admin) -> list[TokenView]:
    """The tokens that have not been revoked."""
    with site.database.read() as session:
        return [TokenView.model_validate(token) for token in tokens.live(session)]


@router.post("", status_code=status.HTTP_201_CREATED)
def create_token(new: NewToken, site: TheSite, caller: Admin) -> IssuedToken:
    with site.database.write() as session:
        secret = tokens.issue(session, new.role, new.name, new.room, site.now())
        note(session, site, caller.name, "create token", f"{new.name} as {new.role}")
    # After the #, the secret stays out of every proxy's log.
    return IssuedToken(token=secret, link=f"{console_url(site.settings)}/sign-in#{secret}")


@router.delete("/{token_id}", status_code=status.HTTP_204_NO_CONTENT)
def revoke_token(token_id: RowId, site: TheSite, caller: Admin) -> None:
    """Its open event streams end within five seconds."""
    with site.database.write() as session:
        token = found(tokens.revoke(session, token_id, site.now()), "token")
        note(session, site, caller.name, "revoke token", token.actor)
