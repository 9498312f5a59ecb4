"""The received files. Names are random: no path is built from a header."""

import os
import shutil
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path
from uuid import uuid4

_MOST_SYNCS = 64


class ImageFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._syncing = ThreadPoolExecutor(_MOST_SYNCS, "sync")
        root.mkdir(mode=0o700, exist_ok=True)

    def new_name(self, now: datetime) -> str:
        day = self.root / now.date().isoformat()
        if not day.is_dir():
            day.mkdir(mode=0o700, exist_ok=True)
            _sync(self.root)
        return f"{day.name}/{uuid4().hex}.dcm"

    def path(self, name: str | None) -> Path:
        if name is None:
            raise FileNotFoundError("the image has been removed")
        return self.root / name

    def paths(self, names: Iterable[str | None]) -> list[Path]:
        """Of those that have not been removed."""
        return [self.path(name) for name in names if name]

    def make_durable(self, name: str) -> Future[None]:
        """Done once the file, and its entry in its folder, would survive a power cut."""
        path = self.path(name)
        return self._syncing.submit(_sync, path, path.parent)

    def remove(self, names: Iterable[str | None]) -> None:
        for path in self.paths(names):
            path.unlink(missing_ok=True)

    def days(self) -> list[date]:
        return sorted(date.fromisoformat(day.name) for day in self.root.glob("????-??-??"))

    def names_of(self, day: date) -> set[str]:
        return {f"{day}/{file.name}" for file in (self.root / str(day)).glob("*.dcm")}

    def drop_if_empty(self, day: date) -> None:
        if not any((self.root / str(day)).iterdir()):
            (self.root / str(day)).rmdir()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
