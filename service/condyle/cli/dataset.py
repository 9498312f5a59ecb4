"""condyle dataset"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from condyle.cli.options import Config, MoveAe, MovePort, Pacs, check_pipeline
from condyle_models.errors import CondyleError

if TYPE_CHECKING:
    from condyle.dataset.export import Summary

app = typer.Typer(help="Training sets from the site's own cases.", no_args_is_help=True)


@app.command("export")
def export_dataset(
    pipeline: str,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the data set.")],
    accessions: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Fetch this table of accession,label from the PACS."),
    ] = None,
    source: Pacs = None,
    move_port: MovePort = None,
    move_ae: MoveAe = "CONDYLE_FETCH",
    config: Config = None,
) -> None:
    """Write de-identified images and their labels, by default from the console's feedback."""
    from condyle.cli.fetch import retrieving
    from condyle.cli.terminal import progress_bar
    from condyle.dataset.archive import from_archive, read_orders
    from condyle.dataset.export import export
    from condyle.dataset.feedback import from_feedback
    from condyle.fetch.keepers import FolderKeeper
    from condyle.settings import Settings
    from condyle.shelf import open_shelf, validation_options
    from condyle.site import Site
    from condyle_models.analyzer import Analyzer
    from condyle_models.registry import PIPELINES

    check_pipeline(pipeline)
    if (source or move_port) and not accessions:
        raise CondyleError("--from and --move-port go with --accessions")
    settings, chosen = Settings.load(config), PIPELINES[pipeline]
    site = Site.open(settings)
    if not accessions:
        _show(export(site, chosen, from_feedback(site, chosen), out), out)
        return
    orders = read_orders(accessions, chosen)
    analyzer = Analyzer(open_shelf(settings), {pipeline: validation_options(settings, pipeline)})
    # The originals name their patients, so they wait in the data folder.
    with TemporaryDirectory(dir=settings.data_dir) as folder, progress_bar() as progress:
        keeper = FolderKeeper(Path(folder, "study"))
        with retrieving(settings, lambda _: keeper, source, move_port, move_ae) as retriever:
            tracked = progress.track(orders, description="Fetching")
            cases = from_archive(tracked, chosen, retriever, analyzer, keeper.root)
            summary = export(site, chosen, cases, out)
    _show(summary, out)


def _show(summary: "Summary", out: Path) -> None:
    rows = summary.rows
    counts = ", ".join(
        f"{n} {label}" for label, n in sorted(Counter(r.label for r in rows).items())
    )
    patients = len({row.group for row in rows})
    print(f"Wrote {len(rows)} cases of {patients} patients to {out / 'labels.csv'}: {counts}.")
    for one in summary.left_out:
        typer.echo(f"Left out {one.origin}: {one.reason}", err=True)
    likely = sum(row.burnt_in_text == "likely" for row in rows)
    warning = "Text burnt into the pixels stays: look at every image before it leaves the hospital."
    if likely:
        warning += f" The headers of {likely} cases suggest some: see the column burnt_in_text."
    typer.echo(f"Warning: {warning}", err=True)
