"""condyle train"""

import shlex
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from condyle.cli.options import Effort, Folds, Simulated, Version, check_pipeline


def train(
    pipeline: Annotated[str, typer.Argument(help="A pipeline, or router.")],
    data: Annotated[Path, typer.Option(exists=True, help="A label table or a data set's folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the bundle.")],
    arch: Annotated[str | None, typer.Option(metavar="NAME", help="The architecture.")] = None,
    init_weights: Annotated[
        Path | None, typer.Option(exists=True, help="Start from these weights.")
    ] = None,
    version: Version = None,
    folds: Folds = 5,
    effort: Effort = 1.0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    pretrained: Annotated[
        bool, typer.Option(help="Download and start from public weights.")
    ] = True,
    simulated: Simulated = False,
) -> None:
    """Train, evaluate and export a bundle. Run it again to resume."""
    from condyle.cli.cards import show_card
    from condyle_models.training import request

    check_pipeline(pipeline, also=["router"])
    wanted = request.TrainingRequest(
        data=data,
        out=out.absolute(),
        command=shlex.join(["condyle", *sys.argv[1:]]),
        version=version or time.strftime("%Y%m%d-%H%M"),
        arch=arch,
        init_weights=init_weights,
        folds=folds,
        effort=effort,
        seed=seed,
        pretrained=pretrained,
        simulated=simulated,
    )
    show_card(request.train(pipeline, wanted).card)
