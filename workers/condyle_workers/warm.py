"""A worker's models, which follow promotions and rollbacks with no restart."""

from pathlib import Path

from condyle.settings import Settings
from condyle.shelf import open_shelf
from condyle.store.models import ModelFolder
from condyle.store.tables import Queue
from condyle_models.analyzer import Analyzer


class WarmModels:
    def __init__(self, settings: Settings, queue: Queue) -> None:
        self._settings, self._queue = settings, queue
        self._folder = ModelFolder(settings.data_dir)
        self._loaded = self._load()

    def current(self) -> Analyzer:
        if self._loaded[0] != self._folder.in_use():
            self._loaded = self._load()
        return self._loaded[1]

    def _load(self) -> tuple[list[Path], Analyzer]:
        in_use = self._folder.in_use()
        analyzer = Analyzer(open_shelf(self._settings), self._settings.pipelines)
        analyzer.warm([self._queue.value])
        return in_use, analyzer
