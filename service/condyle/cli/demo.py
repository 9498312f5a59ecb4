"""condyle demo"""

import sys
from pathlib import Path
from typing import Annotated

import typer


def demo(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH...]", help="Images to send, in place of simulated studies."),
    ] = None,
    stay: Annotated[
        bool | None,
        typer.Option("--stay/--exit", help="Keep running afterwards; the default at a terminal."),
    ] = None,
) -> None:
    """Start everything with a small PACS, send studies, and show what comes back."""
    from condyle.cli.showcase import run_showcase

    run_showcase(
        paths or [], stay=sys.stdin.isatty() and sys.stdout.isatty() if stay is None else stay
    )
