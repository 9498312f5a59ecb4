"""condyle worker"""

from typing import Annotated, Literal

import typer

from condyle.cli.options import Config
from condyle_models.errors import CondyleError


def worker(
    queue: Annotated[
        Literal["radiograph", "mr"] | None, typer.Option(help="Serve only this queue.")
    ] = None,
    config: Config = None,
) -> None:
    """Run a Celery worker, for a service that has a broker."""
    from condyle.cli.service import stop_signal, working
    from condyle.logs import configure_logs
    from condyle.settings import Settings
    from condyle.site import Site
    from condyle.store.tables import Queue

    configure_logs()
    stopped, settings = stop_signal(), Settings.load(config)
    if not settings.broker_url:
        raise CondyleError("a worker needs broker_url; without it, `condyle serve` has its own")
    with working(Site.open(settings), [Queue(queue)] if queue else list(Queue)):
        stopped.wait()
