"""A backup is a folder: the tables as one SQLite file, the images, models and checksums.

It has this form whichever database it came from, and restores into either.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError, field_validator
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from condyle import __version__
from condyle.site import IMAGE_FOLDER, SQLITE_FILE, Site
from condyle.store import jobs
from condyle.store.audit import AuditEntry
from condyle.store.database import Database
from condyle.store.tables import Instance
from condyle.store.transfer import copy_tables, is_empty
from condyle_models.errors import CondyleError

MANIFEST_FILE = "manifest.json"
_MOST_SNAPSHOTS = 4


class Manifest(BaseModel, frozen=True):
    """Written last: a folder without it is no backup.

    Attributes:
        checksums: The SHA-256 of each file, by its path in the backup.
        lost: Images that the database names and the data folder did not have.
    """

    version: str
    taken_at: datetime
    checksums: dict[str, str]
    lost: tuple[str, ...]

    @field_validator("checksums")
    @classmethod
    def _inside_the_folder(cls, checksums: dict[str, str]) -> dict[str, str]:
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in checksums):
            raise ValueError("a path leads out of the backup")
        return checksums


def back_up(site: Site, folder: Path) -> Manifest:
    """Copy an installation, which may be running."""
    data = site.settings.data_dir
    with _explained("back up"):
        if folder.resolve().is_relative_to(data.resolve()):
            raise CondyleError("a backup cannot be kept inside the data folder")
        if is_empty(site.database):
            raise CondyleError("the database is empty: are these the service's settings?")
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise CondyleError(f"{folder} is not empty")
        folder.chmod(0o700)
        copied: set[str] = set()
        # An image may be removed between the snapshot and its copy. The next snapshot knows that.
        for _ in range(_MOST_SNAPSHOTS):
            taken_at, named = site.now(), _snapshot(site, folder / SQLITE_FILE)
            copied |= {name for name in named - copied if _copy(data / name, folder / name)}
            if named <= copied:
                break
        for name in copied - named:
            (folder / name).unlink()
        for file in _model_files(data):
            _copy(data / file, folder / file)
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        manifest = Manifest(
            version=__version__,
            taken_at=taken_at,
            checksums={str(path.relative_to(folder)): _checksum(path) for path in files},
            lost=tuple(sorted(named - copied)),
        )
        (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        os.sync()
        with site.database.write() as session:
            session.add(AuditEntry(at=site.now(), actor="command line", action="back up"))
    return manifest


def verify(folder: Path) -> Manifest:
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise CondyleError(f"{folder} is no finished backup: see its {MANIFEST_FILE}") from error
    with _explained("read the backup"):
        for name, checksum in manifest.checksums.items():
            if _checksum(folder / name) != checksum:
                raise CondyleError(f"the backup is damaged: {name} does not match its checksum")
    return manifest


def restore(site: Site, folder: Path) -> Manifest:
    """Fill an empty installation. The rows come last and at once, so it can be tried again."""
    manifest = verify(folder)
    with _explained("restore"), tempfile.TemporaryDirectory(dir=site.settings.data_dir) as scratch:
        if not is_empty(site.database):
            raise CondyleError("the database is in use: restore into a new one")
        # A backup of an earlier release is migrated, on a copy.
        tables = Database(Path(shutil.copyfile(folder / SQLITE_FILE, Path(scratch, SQLITE_FILE))))
        tables.migrate()
        for name in manifest.checksums.keys() - {SQLITE_FILE}:
            _copy(folder / name, site.settings.data_dir / name)
        os.sync()
        with tables.snapshot() as source, site.database.write() as session:
            copy_tables(source, session.connection())
            jobs.end_all_leases(session, site.now())
            session.add(AuditEntry(at=site.now(), actor="command line", action="restore"))
        tables.engine.dispose()
    return manifest


def _snapshot(site: Site, file: Path) -> set[str]:
    """Copy the tables. Gives the images that they name, relative to the data folder."""
    copy = Database(file)
    copy.migrate()
    with copy.write() as session, site.database.snapshot() as source:
        copy_tables(source, session.connection())
        names = session.scalars(select(Instance.file).where(Instance.file.is_not(None))).all()
    copy.engine.dispose()  # Closing it folds the log into the one file.
    return {f"{IMAGE_FOLDER}/{name}" for name in names}


def _model_files(data: Path) -> Iterator[Path]:
    """The site's own bundles, and its record of promotions."""
    return (path.relative_to(data) for path in (data / "models").rglob("*") if path.is_file())


def _copy(source: Path, target: Path) -> bool:
    """False if the source is not there."""
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        shutil.copy(source, target)
    except FileNotFoundError:
        return False
    return True


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CondyleError(f"cannot {action}: {error}") from error
    except DBAPIError as error:
        raise CondyleError(f"cannot {action}: {error.orig}") from error
