"""The models that a site's settings select."""

from collections.abc import Iterable
from pathlib import Path

from condyle.settings import Settings
from condyle.store.models import ModelFolder
from condyle_models.pipeline import Options
from condyle_models.registry import PIPELINES
from condyle_models.runtime.network import Compute
from condyle_models.runtime.shelf import Shelf


def open_shelf(
    settings: Settings, bundles: Iterable[Path] = (), threads: int | None = None
) -> Shelf:
    """The shipped models, replaced by those that the site has promoted, and by `bundles`."""
    folders = [*ModelFolder(settings.data_dir).in_use(), *bundles]
    compute = Compute(settings.analysis.device, threads or settings.analysis.threads)
    return Shelf.open(folders, test_mode=settings.test_mode, compute=compute)


def open_version(settings: Settings, name: str, version: str | None) -> Shelf:
    """The models in use, with one of them replaced by a version that has been added."""
    shelf = open_shelf(settings)
    if version in (None, shelf[name].card.version):
        return shelf
    return open_shelf(settings, [ModelFolder(settings.data_dir).bundle(name, str(version)).folder])


def validation_options(settings: Settings, pipeline: str) -> Options:
    return (settings.pipelines.get(pipeline) or PIPELINES[pipeline].options()).for_validation()
