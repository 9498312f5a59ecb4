"""The console's pages.

A page takes its data from the API's own calls, as dependencies. So it has their parameters, their
role checks and their audit entries, and can show nothing that the API would refuse.
"""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from condyle.api import (
    audit_log,
    drift,
    feedback,
    quality,
    queues,
    results,
    studies,
    system,
    tokens,
    users,
    worklist,
)
from condyle.api.access import Admin, Radiologist, Staff, TheCaller, TheSite
from condyle.api.shapes import Line
from condyle.api.sign_in import TheLink
from condyle.console.reference import describe_api
from condyle.console.rendering import render
from condyle.roles import Role
from condyle_models.registry import PIPELINES

router = APIRouter(include_in_schema=False)

_HOMES = {Role.RADIOGRAPHER: "/room", Role.RADIOLOGIST: "/worklist", Role.ADMIN: "/admin"}

Rooms = Annotated[object, Depends(results.list_rooms)]


@router.get("/")
def home(caller: TheCaller) -> Response:
    return RedirectResponse("/room" if caller.room else _HOMES[caller.role])


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return render(request, "sign_in")


@router.get("/welcome/{secret}")
def welcome_page(request: Request, link: TheLink) -> Response:
    """Looking does not use the link up: mail scanners look too."""
    return render(request, "welcome", link=link)


@router.get("/docs")
def docs_page(request: Request) -> Response:
    return render(request, "docs", api=describe_api(request.app.openapi()))


@router.get("/room")
def room_page(
    request: Request, caller: TheCaller, rooms: Rooms, room: Line | None = None
) -> Response:
    return render(request, "room", rooms=rooms, room=caller.room or room)


@router.get("/worklist")
def worklist_page(
    request: Request, page: Annotated[object, Depends(worklist.list_worklist)]
) -> Response:
    return render(request, "worklist", page=page, read=worklist.READ_PIPELINES)


@router.get("/cases/{result_id}")
def case_page(
    request: Request,
    site: TheSite,
    caller: Radiologist,
    case: Annotated[results.Case, Depends(results.show_result)],
    similar: Annotated[object, Depends(worklist.list_similar)],
) -> Response:
    pipeline, used = PIPELINES.get(case.result.pipeline or ""), case.result.model
    reviewable = pipeline and not pipeline.for_room
    choices = feedback.choices(pipeline, case.result.label) if pipeline and reviewable else []
    cards = (model.card for model in system.list_models(site, caller))
    card = next((card for card in cards if card.reference == used), None)
    return render(request, "case", case=case, similar=similar, choices=choices, card=card)


@router.get("/quality")
def quality_page(
    request: Request, figures: Annotated[object, Depends(quality.show_quality)], rooms: Rooms
) -> Response:
    return render(request, "quality", figures=figures, rooms=rooms)


@router.get("/try")
def try_page(request: Request, _: Staff) -> Response:
    return render(request, "try")


def _admin_page(path: str, template: str, call: Callable[..., object]) -> None:
    @router.get(f"/admin{path}", name=template)
    def page(request: Request, _: Admin, data: Annotated[object, Depends(call)]) -> Response:
        return render(request, f"admin/{template}", data=data)


_admin_page("", "status", system.show_status)
_admin_page("/studies", "studies", studies.list_studies)
_admin_page("/studies/{study_id}", "study", studies.show_study)
_admin_page("/jobs", "jobs", queues.list_jobs)
_admin_page("/deliveries", "deliveries", queues.list_deliveries)
_admin_page("/models", "models", system.list_models)
_admin_page("/drift", "drift", drift.show_drift)
_admin_page("/users", "users", users.list_users)
_admin_page("/tokens", "tokens", tokens.list_tokens)
_admin_page("/audit", "audit", audit_log.list_audit)
