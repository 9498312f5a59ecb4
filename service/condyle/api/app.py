"""The HTTP application."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from condyle import __version__
from condyle.api import (
    audit_log,
    drift,
    events,
    feedback,
    health,
    links,
    quality,
    queues,
    results,
    sign_in,
    stow,
    studies,
    system,
    tokens,
    trials,
    users,
    worklist,
)
from condyle.api.feed import Feed
from condyle.api.guard import Guard
from condyle.api.passwords import Throttle
from condyle.api.shapes import Problem
from condyle.console import pages
from condyle.console.rendering import STATIC_FILES, problem_page
from condyle.logs import log
from condyle.site import Site

_API = "/api/v1"
_RESOURCES = (
    *(results, worklist, events, trials, feedback, quality, drift),
    *(studies, queues, system, audit_log, users, tokens, stow),
)
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused: `detail` names the cause."}
}


def create_app(site: Site, problems: Callable[[], list[str]] = list) -> FastAPI:
    """`problems` lists why the service is not ready."""
    feed = Feed(site)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Printed, not logged: logs are shipped and kept, and this link makes an administrator.
        if link := links.first_administrator_link(site):
            print(f"Make the first administrator, within a day, at {link}", flush=True)
        async with feed.running():
            yield

    app = FastAPI(
        title="Condyle",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            HTTPException: _refused,
            RequestValidationError: _invalid,
            OperationalError: _unavailable,
        },
    )
    app.state.site, app.state.feed, app.state.problems = site, feed, problems
    app.state.throttle, app.state.bench = Throttle(), trials.Bench(site)
    for resource in _RESOURCES:
        app.include_router(resource.router, prefix=_API, responses=_PROBLEMS)
    for router in (health.router, sign_in.router, pages.router):
        app.include_router(router)
    app.mount("/static", STATIC_FILES)
    if provider := site.settings.access.oidc:
        from condyle.api import oidc

        oidc.install(app, site, provider)
    app.add_middleware(Guard, uploads=(f"{_API}/trials", _API + stow.router.prefix))
    return app


async def _refused(request: Request, error: HTTPException) -> Response:
    for_a_person = "text/html" in request.headers.get("Accept", "")
    if for_a_person and not request.url.path.startswith(_API):
        return problem_page(request, error)
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """Names the field and the rule. The value is not echoed: it may be a password."""
    causes = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
    return await _refused(request, HTTPException(422, "; ".join(causes)))


async def _unavailable(request: Request, error: OperationalError) -> Response:
    log.error("request_failed", exc_info=error)
    return await _refused(request, HTTPException(503, "the database does not answer"))
