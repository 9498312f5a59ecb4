"""condyle backup, condyle restore"""

from pathlib import Path
from typing import Annotated

import typer

from condyle.cli.options import Config
from condyle_models.errors import CondyleError

Folder = Annotated[Path, typer.Argument(metavar="DIR")]


def backup(folder: Folder, config: Config = None) -> None:
    """Copy the database and the images into a new folder. The service may be running."""
    from condyle.backup import MANIFEST_FILE, back_up
    from condyle.settings import Settings
    from condyle.site import Site

    manifest = back_up(Site.open(Settings.load(config)), folder)
    print(f"Backed up {len(manifest.checksums):,} files to {folder}.")
    if manifest.lost:
        where = folder / MANIFEST_FILE
        raise CondyleError(f"the data folder lacks {len(manifest.lost):,} images: see {where}")


def restore(
    folder: Folder,
    check: Annotated[bool, typer.Option("--check", help="Only compare the checksums.")] = False,
    config: Config = None,
) -> None:
    """Restore a backup into a new installation, on SQLite or PostgreSQL."""
    from condyle import backup
    from condyle.settings import Settings
    from condyle.site import Site

    if check:
        manifest = backup.verify(folder)
    else:
        manifest = backup.restore(Site.open(Settings.load(config)), folder)
    taken = f"{manifest.taken_at:%Y-%m-%d %H:%M} UTC"
    print(f"{'Checked' if check else 'Restored'} {len(manifest.checksums):,} files of {taken}.")
