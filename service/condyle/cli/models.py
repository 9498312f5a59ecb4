"""condyle models"""

import json

import typer

from condyle.cli.options import Config, Json

app = typer.Typer(help="The models in use.", no_args_is_help=True)


@app.command("list")
def list_models(as_json: Json = False, config: Config = None) -> None:
    """Each model with its evidence and mode."""
    from rich.table import Table

    from condyle.cli.terminal import console
    from condyle.settings import Settings
    from condyle.shelf import open_shelf

    shelf = open_shelf(Settings.load(config))
    table = Table("Pipeline", "Version", "Evidence", "Mode", "Licence")
    for name, bundle in shelf.bundles.items():
        row = {
            "pipeline": name,
            "version": bundle.card.version,
            "evidence": bundle.card.evidence,
            "mode": shelf.mode(name),
            "licence": bundle.card.licence,
        }
        table.add_row(*row.values())
        if as_json:
            print(json.dumps(row))
    if not as_json:
        console.print(table)


@app.command()
def show(name: str, config: Config = None) -> None:
    """A model's card: its data, its figures, and what it was never tested on."""
    from condyle.cli.cards import show_card
    from condyle.settings import Settings
    from condyle.shelf import open_shelf

    show_card(open_shelf(Settings.load(config))[name].card)
