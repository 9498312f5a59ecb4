"""The HTTP application."""

from collections.abc import Callable

from fastapi import FastAPI

from condyle import __version__
from condyle.api import events, health, results
from condyle.api.feed import Feed
from condyle.site import Site


def create_app(site: Site, problems: Callable[[], list[str]] = list) -> FastAPI:
    """`problems` lists why the service is not ready."""
    feed = Feed(site)
    app = FastAPI(
        title="Condyle",
        version=__version__,
        lifespan=lambda _: feed.running(),
        docs_url=None,
        redoc_url=None,
    )
    app.state.site, app.state.feed, app.state.problems = site, feed, problems
    app.include_router(health.router)
    for router in (results.router, events.router):
        app.include_router(router, prefix="/api/v1")
    return app
