"""What `condyle doctor` looks at."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from redis import RedisError

from condyle import broker
from condyle.delivery.destination import DeliveryError, Destination
from condyle.settings import Settings
from condyle.shelf import open_shelf
from condyle.site import Site
from condyle_models.analyzer import Analyzer
from condyle_models.errors import CondyleError
from condyle_models.runtime.cpus import usable_cpus


@dataclass(frozen=True)
class Check:
    subject: str
    passed: bool
    remark: str


def run_checks(config: Path | None) -> Iterator[Check]:
    try:
        settings = Settings.load(config)
    except CondyleError as error:
        yield Check("settings", False, str(error))
        return
    mode = "; TEST MODE runs unvalidated models live" if settings.test_mode else ""
    yield Check("settings", True, f"{config or 'defaults'}{mode}")
    checks: dict[str, Callable[[Settings], str]] = {
        "database": _database,
        "broker": _broker,
        "disk": _disk,
        "certificates": _certificates,
        "device": _device,
        "models": _models,
        **{f"destination {d.name}": partial(_echo, d) for d in settings.destinations},
    }
    for subject, check in checks.items():
        try:
            yield Check(subject, True, check(settings))
        except (CondyleError, DeliveryError, OSError) as error:
            yield Check(subject, False, str(error))


def _database(settings: Settings) -> str:
    return f"{Site.open(settings).database.engine.dialect.name}, schema up to date"


def _broker(settings: Settings) -> str:
    if not settings.broker_url:
        return "none is set, so the service runs its own workers"
    try:
        with broker.connect(settings.broker_url) as redis:
            redis.ping()
    except RedisError as error:
        raise CondyleError(f"Redis does not answer: {error}") from error
    return "Redis answers"


def _device(settings: Settings) -> str:
    """Whether a GPU really serves is shown by loading the models on it."""
    asked = "a GPU is asked for" if settings.analysis.device == "cuda" else "no GPU is asked for"
    return f"{asked}; this process may use {usable_cpus()} CPUs"


def _disk(settings: Settings) -> str:
    with tempfile.TemporaryFile(dir=settings.data_dir):
        free_mb = shutil.disk_usage(settings.data_dir).free >> 20
    remark = f"{free_mb:,} MB free in {settings.data_dir}"
    if free_mb < settings.limits.min_free_mb:
        raise CondyleError(f"{remark}; images are refused below {settings.limits.min_free_mb:,} MB")
    return remark


def _certificates(settings: Settings) -> str:
    ports = {"DICOM": settings.dicom.tls, "HTTP": settings.http.tls}
    loaded = [name for name, tls in ports.items() if tls and tls.context()]
    return f"TLS on {' and '.join(loaded)}" if loaded else "no TLS is set up"


def _models(settings: Settings) -> str:
    shelf = open_shelf(settings)
    Analyzer(shelf, settings.pipelines).warm(["radiograph", "mr", "photograph"])
    modes = ", ".join(f"{name} ({shelf.mode(name)})" for name in shelf.bundles)
    return f"{modes} load on the {settings.analysis.device.upper()}"


def _echo(destination: Destination, settings: Settings) -> str:
    destination.echo(settings.dicom.ae_title)
    return "answers"
