"""condyle evaluate"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from condyle.cli.options import Bundles, Config, Json, check_pipeline


def evaluate(
    pipeline: Annotated[str, typer.Argument(help="A pipeline, or router.")],
    data: Annotated[Path, typer.Option(metavar="CSV", help="A table of file,label,group.")],
    as_json: Json = False,
    bundle: Bundles = None,
    config: Config = None,
) -> None:
    """Score a model on labelled images that it was not trained on."""
    from rich.table import Table

    from condyle.cli.terminal import console, progress_bar
    from condyle.settings import Settings
    from condyle.shelf import open_shelf
    from condyle_models.analyzer import Analyzer
    from condyle_models.registry import PIPELINES
    from condyle_models.runtime.network import usable_cpus
    from condyle_models.scoring import judge, score
    from condyle_models.training.table import read_cases

    check_pipeline(pipeline, also=["router"])
    settings = Settings.load(config)
    shelf = open_shelf(settings, bundle or (), threads=1)
    labels = PIPELINES[pipeline].labels if pipeline in PIPELINES else shelf[pipeline].card.labels
    cases = read_cases(data, labels)
    judge_case = partial(judge, Analyzer(shelf, settings.pipelines), pipeline)
    with progress_bar() as progress, ThreadPoolExecutor(usable_cpus()) as pool:
        judged = list(
            progress.track(pool.map(judge_case, cases), len(cases), description="Scoring")
        )
    for one in judged:
        if one.finding.status == "failed":
            typer.echo(f"{one.case.file} counts as wrong: {one.finding.reason}", err=True)
    result = score(judged)
    if as_json:
        print(result.model_dump_json())
        return
    console.print(f"{result.n} cases in {result.groups} groups")
    console.print(f"Top score right on {result.accuracy:.1%}; answered {result.coverage:.1%}")
    if result.answered_accuracy is not None:
        console.print(f"Of the answers, {result.answered_accuracy:.1%} were right")
    columns = sorted({top for row in result.confusion.values() for top in row})
    table = Table("true \\ top score", *columns)
    for truth, row in sorted(result.confusion.items()):
        table.add_row(truth, *(str(row.get(column, 0)) for column in columns))
    console.print(table)
