"""The models that a site's settings select."""

from collections.abc import Iterable
from pathlib import Path

from condyle.settings import Settings
from condyle_models.runtime.network import Compute
from condyle_models.runtime.shelf import Shelf


def open_shelf(
    settings: Settings, bundles: Iterable[Path] = (), threads: int | None = None
) -> Shelf:
    compute = Compute(settings.analysis.device, threads or settings.analysis.threads)
    return Shelf.open(bundles, test_mode=settings.test_mode, compute=compute)
