"""condyle user"""

from typing import Annotated

import typer

from condyle.cli.options import Config
from condyle.roles import Role
from condyle_models.errors import CondyleError

app = typer.Typer(help="Local accounts for the console.", no_args_is_help=True)

ACTOR = "command line"


@app.command()
def add(
    name: str, role: Annotated[Role, typer.Option(case_sensitive=False)], config: Config = None
) -> None:
    """Make an account, and print the one-time link that sets its password."""
    from pydantic import TypeAdapter, ValidationError

    from condyle.api import links
    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store import accounts, audit

    try:
        name = TypeAdapter(accounts.UserName).validate_python(name)
    except ValidationError as error:
        raise CondyleError("a name has up to 64 letters, digits, spaces and . ' @ -") from error
    site = Site.open(Settings.load(config))
    with site.database.write() as session:
        if accounts.find_local(session, name):
            raise CondyleError(f"{name} has an account: `condyle user reset` prints a new link")
        user = accounts.add_local(session, name, role, site.now())
        audit.write_entry(session, site.now(), ACTOR, "add user", f"{name} as {role}")
        link = links.issue(session, site, user)
    print(link)


@app.command()
def reset(name: str, config: Config = None) -> None:
    """Enable an account, and print a one-time link that sets a new password."""
    _change(name, config, disabled=False)


@app.command()
def disable(name: str, config: Config = None) -> None:
    """Sign an account out everywhere, and let it in no more."""
    _change(name, config, disabled=True)


@app.command("list")
def list_users(config: Config = None) -> None:
    """Each account with its role."""
    from sqlalchemy import select

    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store.accounts import User

    with Site.open(Settings.load(config)).database.read() as session:
        for user in session.scalars(select(User).order_by(User.name)):
            print(user.name, user.role, "disabled" if user.disabled else "enabled", sep="\t")


def _change(name: str, config: Config, *, disabled: bool) -> None:
    from condyle.api import links
    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store import accounts, audit

    site = Site.open(Settings.load(config))
    with site.database.write() as session:
        user = accounts.find_local(session, name)
        if user is None:
            raise CondyleError(f"there is no local account named {name}")
        user.disabled = disabled
        accounts.sign_out_everywhere(session, user)
        action = "disable user" if disabled else "reset password"
        audit.write_entry(session, site.now(), ACTOR, action, user.name)
        link = None if disabled else links.issue(session, site, user)
    if link:
        print(link)
