"""/api/v1/audit"""

from datetime import datetime

from fastapi import APIRouter
from sqlalchemy import select

from condyle.api.access import Admin, TheSite
from condyle.api.shapes import Line, Page, TheWindow, View
from condyle.store.audit import AuditEntry

router = APIRouter(tags=["administration"])


class AuditView(View):
    """`subject` gives the ids of the rows that the action names."""

    id: int
    at: datetime
    actor: str
    action: str
    subject: str


@router.get("/audit")
def list_audit(
    site: TheSite, _: Admin, window: TheWindow, actor: Line | None = None
) -> Page[AuditView]:
    query = select(AuditEntry).filter_by(actor=actor) if actor else select(AuditEntry)
    with site.database.read() as session:
        rows, following = window.rows(session, query, AuditEntry.id)
    return Page(items=[AuditView.model_validate(row) for row in rows], next=following)
