"""condyle token"""

from typing import Annotated

import typer

from condyle.cli.options import Config
from condyle.roles import Role

app = typer.Typer(help="Bearer tokens for the API.", no_args_is_help=True)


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
    from condyle.store import tokens
    from condyle.store.audit import AuditEntry

    site = Site.open(Settings.load(config))
    with site.database.write() as session:
        secret = tokens.issue(session, role, name, room, site.now())
        entry = AuditEntry(at=site.now(), actor="command line", action="create token", subject=name)
        session.add(entry)
    print(secret)
