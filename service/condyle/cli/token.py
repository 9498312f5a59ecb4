"""condyle token"""

from typing import Annotated

import typer

from condyle.cli.options import Config
from condyle.cli.user import ACTOR
from condyle.roles import Role
from condyle_models.errors import CondyleError

app = typer.Typer(help="Bearer tokens for the API and for room screens.", no_args_is_help=True)


@app.command()
def create(
    role: Annotated[Role, typer.Option(case_sensitive=False)],
    name: Annotated[str, typer.Option(help="What the token is for.")] = "unnamed",
    room: Annotated[
        str | None, typer.Option(metavar="AE", help="See only what this AE title sent.")
    ] = None,
    config: Config = None,
) -> None:
    """Print a new token. It cannot be shown again."""
    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store import audit, tokens

    if room is not None and not (room := room.strip()):
        raise CondyleError("--room is empty: give the AE title that the room sends as")
    site = Site.open(Settings.load(config))
    with site.database.write() as session:
        secret = tokens.issue(session, role, name, room, site.now())
        audit.write_entry(session, site.now(), ACTOR, "create token", f"{name} as {role}")
    print(secret)


@app.command("list")
def list_tokens(config: Config = None) -> None:
    """The id, name, role and room of each token that has not been revoked."""
    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store import tokens

    with Site.open(Settings.load(config)).database.read() as session:
        for token in tokens.live(session):
            print(token.id, token.name, token.role, token.room or "all rooms", sep="\t")


@app.command()
def revoke(
    token_id: Annotated[int, typer.Argument(metavar="ID", min=1, max=2**31 - 1)],
    config: Config = None,
) -> None:
    """End a token, and sign out the screens that use it."""
    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store import audit, tokens

    site = Site.open(Settings.load(config))
    with site.database.write() as session:
        token = tokens.revoke(session, token_id, site.now())
        if token is None:
            raise CondyleError(f"there is no token {token_id}: see `condyle token list`")
        audit.write_entry(session, site.now(), ACTOR, "revoke token", token.actor)
