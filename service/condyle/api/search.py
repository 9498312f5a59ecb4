"""Finding studies by the start of a patient's name, or by a whole id or accession number."""

from typing import Annotated

from fastapi import Query
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from condyle.api.shapes import Line
from condyle.store.names import search_key
from condyle.store.tables import Study

Search = Annotated[
    Line | None,
    Query(description="The start of a family name, or a whole patient id or accession number."),
]

_FEW = 200


def matching(text: str) -> ColumnElement[bool]:
    spellings = (text, text.upper())
    ways: list[ColumnElement[bool]] = [
        Study.patient_id.in_(spellings),
        Study.accession.in_(spellings),
        Study.uid == text,
    ]
    if key := search_key(text):
        ways.append((Study.name_key >= key) & (Study.name_key < f"{key}\U0010ffff"))
    return or_(*ways)


def few_matches(session: Session, text: str) -> list[int] | None:
    """The matching studies' ids, or None if they are so many that a page soon fills by filter."""
    ids = session.scalars(select(Study.id).where(matching(text)).limit(_FEW + 1)).all()
    return list(ids) if len(ids) <= _FEW else None
