"""What monitoring may ask without a token. Nothing here names a patient."""

from fastapi import APIRouter, Request, Response, status
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from condyle.api.access import TheSite

router = APIRouter(tags=["monitoring"])


class Readiness(BaseModel):
    ready: bool
    problems: list[str]


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness}})
def ready(request: Request, response: Response, site: TheSite) -> Readiness:
    """200 once the database answers and the models are warm."""
    problems: list[str] = request.app.state.problems()
    try:
        with site.database.read() as session:
            session.execute(select(1))
    except SQLAlchemyError:
        problems.append("the database does not answer")
    if problems:
        response.status_code = status.HTTP_503_SERVICE_UNAVAILABLE
    return Readiness(ready=not problems, problems=problems)


@router.get("/metrics", response_class=Response)
def metrics(site: TheSite) -> Response:
    return Response(generate_latest(site.metrics.registry), media_type=CONTENT_TYPE_LATEST)
