"""Options that several commands take."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from condyle_models.errors import CondyleError

Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", envvar="CONDYLE_CONFIG", help="Settings, as TOML."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Images = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="DICOM, PNG or JPEG files, or folders.")
]
Bundles = Annotated[
    list[Path] | None,
    typer.Option("--bundle", metavar="DIR", help="Use this bundle in place of the current one."),
]
OneStem = Annotated[
    bool, typer.Option("--one-stem", help="The PNG and JPEG files are views of one stem's taper.")
]
Pacs = Annotated[
    str | None,
    typer.Option("--from", metavar="PACS", help="A dicom destination's name, or AE@HOST:PORT."),
]
MovePort = Annotated[
    int | None, typer.Option(min=1, max=65535, metavar="PORT", help="Use C-MOVE, and listen here.")
]
MoveAe = Annotated[
    str, typer.Option(metavar="AE", help="The title under which the PACS knows that port.")
]
Version = Annotated[str | None, typer.Option(help="By default the date and time.")]
Folds = Annotated[int, typer.Option(min=2, help="Folds of cross-validation by patient.")]
Effort = Annotated[float, typer.Option(min=1e-6, help="Scales the training schedule.")]
Simulated = Annotated[bool, typer.Option("--simulated", help="The images are not of patients.")]


def check_pipeline(name: str, also: Iterable[str] = ()) -> None:
    from condyle_models.registry import PIPELINES

    if name not in (known := [*PIPELINES, *also]):
        raise CondyleError(f"there is no pipeline {name!r}: choose from {', '.join(known)}")
