"""condyle models"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from condyle.cli.options import Config, Json, check_pipeline

if TYPE_CHECKING:
    from condyle.store.models import ModelFolder

app = typer.Typer(help="The models in use, and the site's own.", no_args_is_help=True)


@app.command("list")
def list_models(as_json: Json = False, config: Config = None) -> None:
    """Each model with its evidence and mode. One that is added and reads nothing is idle."""
    from rich.table import Table

    from condyle.cli.terminal import console
    from condyle.settings import Settings
    from condyle.shelf import open_shelf
    from condyle.store.models import ModelFolder
    from condyle_models.runtime.shelf import Mode

    settings = Settings.load(config)
    shelf = open_shelf(settings)
    in_use = {bundle.folder: shelf.mode(name) for name, bundle in shelf.bundles.items()}
    models = ModelFolder(settings.data_dir)
    added = [bundle for bundle in models.bundles() if bundle.folder not in in_use]
    in_use |= dict.fromkeys(models.in_shadow().values(), Mode.SHADOW)
    table = Table("Pipeline", "Version", "Evidence", "Mode", "Licence")
    for bundle in (*shelf.bundles.values(), *added):
        row = {
            "pipeline": bundle.card.name,
            "version": bundle.card.version,
            "evidence": bundle.card.evidence,
            "mode": in_use.get(bundle.folder, "idle"),
            "licence": bundle.card.licence,
        }
        table.add_row(*row.values())
        if as_json:
            print(json.dumps(row))
    if not as_json:
        console.print(table)


@app.command()
def show(
    name: str, version: Annotated[str | None, typer.Argument()] = None, config: Config = None
) -> None:
    """A model's card: its data, its figures, and what it was never tested on."""
    from condyle.cli.cards import show_card
    from condyle.settings import Settings
    from condyle.shelf import open_version

    show_card(open_version(Settings.load(config), name, version)[name].card)


@app.command()
def add(folder: Annotated[Path, typer.Argument(metavar="DIR")], config: Config = None) -> None:
    """Copy a bundle into the data folder, once it is seen to load. It is not used yet."""
    from condyle_models.analyzer import Analyzer
    from condyle_models.runtime.bundle import Bundle
    from condyle_models.runtime.shelf import Shelf

    bundle = Bundle.open(folder)
    Analyzer(Shelf.open([folder])).warm(["radiograph", "mr", "photograph"])
    subject = f"{bundle.card.name} {bundle.card.version}"
    with audited(config, "add model", subject) as models:
        models.add(bundle)
    print(f"Added {subject}, {bundle.card.evidence}.")


@app.command()
def shadow(
    name: str,
    version: Annotated[str | None, typer.Argument(help="Leave it out to stop.")] = None,
    config: Config = None,
) -> None:
    """Have an added model read all new images too. No clinician sees what it says."""
    check_pipeline(name)
    with audited(config, "shadow model", f"{name} {version or 'none'}") as models:
        models.shadow(name, version)
    print(f"{name} {version} runs in shadow." if version else f"No {name} candidate is in shadow.")


@app.command()
def promote(name: str, version: str, config: Config = None) -> None:
    """Put an added model into use, if it passed its gate and is no worse than the live one."""
    with audited(config, "promote model", f"{name} {version}") as models:
        models.promote(name, version)
    print(f"{name} {version} is live.")


@app.command()
def rollback(name: str, config: Config = None) -> None:
    """Go back to the model that was in use before the last promotion."""
    with audited(config, "roll back model", name) as models:
        version = models.roll_back(name)
    print(f"{name} {version} is no longer in use.")


@contextmanager
def audited(config: Path | None, action: str, subject: str) -> Iterator["ModelFolder"]:
    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store.audit import AuditEntry
    from condyle.store.models import ModelFolder

    site = Site.open(Settings.load(config))
    with site.database.write() as session:
        session.add(AuditEntry(at=site.now(), actor="command line", action=action, subject=subject))
        yield ModelFolder(site.settings.data_dir)
