"""/api/v1/users"""

from datetime import datetime

from fastapi import APIRouter, status
from sqlalchemy import select

from condyle.api import links
from condyle.api.access import Admin, TheSite, note
from condyle.api.shapes import Form, RowId, View, conflict, found
from condyle.roles import Role
from condyle.store import accounts
from condyle.store.accounts import User, UserName

router = APIRouter(prefix="/users", tags=["access"])


class UserView(View):
    id: int
    name: str
    role: Role
    local: bool
    disabled: bool
    created_at: datetime


class NewUser(Form):
    name: UserName
    role: Role


class UserChange(Form):
    role: Role | None = None
    disabled: bool | None = None


class Invitation(View):
    """The link lets its holder set the password, once, within a day."""

    user: UserView
    link: str


@router.get("")
def list_users(site: TheSite, _: Admin) -> list[UserView]:
    with site.database.read() as session:
        users = session.scalars(select(User).order_by(User.disabled, User.name))
        return [UserView.model_validate(user) for user in users]


@router.post("", status_code=status.HTTP_201_CREATED)
def add_user(new: NewUser, site: TheSite, caller: Admin) -> Invitation:
    with site.database.write() as session:
        if accounts.find_local(session, new.name):
            raise conflict("that name is taken")
        user = accounts.add_local(session, new.name, new.role, site.now())
        note(session, site, caller.name, "add user", f"{user.name} as {user.role}")
        return Invitation(user=UserView.model_validate(user), link=links.issue(session, site, user))


@router.patch("/{user_id}")
def change_user(user_id: RowId, change: UserChange, site: TheSite, caller: Admin) -> UserView:
    """Change a role, or disable an account, which signs it out everywhere."""
    with site.database.write() as session:
        user = found(session.get(User, user_id), "user")
        if user.id == caller.user_id:
            raise conflict("another administrator must change your own account")
        if change.role and not user.local:
            raise conflict("the identity provider sets this user's role")
        user.role = change.role or user.role
        if change.disabled is not None:
            user.disabled = change.disabled
        if user.disabled:
            accounts.sign_out_everywhere(session, user)
        state = "disabled" if user.disabled else user.role
        note(session, site, caller.name, "change user", f"{user.name} to {state}")
        return UserView.model_validate(user)


@router.post("/{user_id}/link")
def reset_password(user_id: RowId, site: TheSite, caller: Admin) -> Invitation:
    with site.database.write() as session:
        user = found(session.get(User, user_id), "user")
        if user.disabled or not user.local:
            raise conflict("only an enabled local account has a password")
        note(session, site, caller.name, "reset password", user.name)
        return Invitation(user=UserView.model_validate(user), link=links.issue(session, site, user))
