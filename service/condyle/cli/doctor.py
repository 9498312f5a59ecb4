"""condyle doctor"""

import typer

from condyle.cli.options import Config


def doctor(config: Config = None) -> None:
    """Check the settings, disk, database and models, and echo each destination."""
    from rich.text import Text

    from condyle.cli.checks import run_checks
    from condyle.cli.terminal import console

    failed = False
    for check in run_checks(config):
        failed |= not check.passed
        mark = ("ok  ", "green") if check.passed else ("FAIL", "bold red")
        console.print(Text.assemble(mark, f"  {check.subject}: {check.remark}"))
    raise typer.Exit(failed)
