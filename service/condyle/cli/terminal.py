"""Findings and progress, for a person at a terminal."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from condyle_models.finding import Finding
from condyle_models.pipeline import Urgency
from condyle_models.wording import describe

# File names and headers are data: nothing in them is taken for markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

_STYLES = {
    Urgency.NORMAL: "bold green",
    Urgency.INFORMATION: "bold cyan",
    Urgency.UNDECIDED: "bold yellow",
    Urgency.ABNORMAL: "bold red",
    Urgency.URGENT: "bold red",
}


def show_finding(title: str, finding: Finding, *, test: bool) -> None:
    statement = describe(finding)
    prefix = ("TEST " if test else "") + (f"{finding.pipeline}: " if finding.pipeline else "")
    console.print(title)
    console.print(Text.assemble("  ", prefix, (statement.headline, _STYLES[statement.urgency])))
    for detail in statement.details:
        console.print(f"  {detail}", style="dim")


def progress_bar(*, wanted: bool = True) -> Progress:
    """On standard error, and only where that is a terminal."""
    errors = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=errors,
        transient=True,
        redirect_stdout=console.is_terminal,
        disable=not (wanted and errors.is_terminal),
    )
