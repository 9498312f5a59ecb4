"""One hospital's installation, as every part of the service is handed it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from condyle.bell import Bell
from condyle.metrics import Metrics
from condyle.right_of_way import RightOfWay
from condyle.settings import Settings
from condyle.store.database import Database
from condyle.store.images import ImageFolder
from condyle_models.errors import CondyleError

SQLITE_FILE = "condyle.sqlite"
IMAGE_FOLDER = "images"


@dataclass(frozen=True)
class Site:
    settings: Settings
    database: Database
    images: ImageFolder
    bell: Bell = field(default_factory=Bell)
    metrics: Metrics = field(default_factory=Metrics)
    right_of_way: RightOfWay = field(default_factory=RightOfWay)
    now: Callable[[], datetime] = lambda: datetime.now(UTC)

    @classmethod
    def open(cls, settings: Settings, *, migrate: bool = True) -> Self:
        """Open the data folder and the database, making or upgrading them as needed."""
        folder = settings.data_dir.absolute()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            images = ImageFolder(folder / IMAGE_FOLDER)
        except OSError as error:
            raise CondyleError(f"cannot use the data folder {folder}: {error.strerror}") from error
        url = settings.database_url
        database = Database(url.get_secret_value() if url else folder / SQLITE_FILE)
        if migrate:
            database.migrate()
        return cls(settings, database, images, _bell(settings))


def _bell(settings: Settings) -> Bell:
    if not settings.broker_url:
        return Bell()
    from condyle.broker import RedisBell  # The embedded form starts sooner without the client.

    return RedisBell(settings.broker_url)
