"""Types that the API's calls share: ids, text, pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, HTTPException, Path, Query, status
from pydantic import BaseModel, ConfigDict, StringConstraints
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

T = TypeVar("T")

RowId = Annotated[int, Path(ge=1, lt=2**31)]
# PostgreSQL refuses a NUL, and no other control character belongs in a line of text.
Line = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")
]
FilledLine = Annotated[Line, StringConstraints(min_length=1)]


class View(BaseModel):
    """An answer. It can be read from a row that has the same attributes."""

    model_config = ConfigDict(frozen=True, from_attributes=True)


class Form(BaseModel):
    """A request's body."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Problem(BaseModel):
    detail: str


class Page(BaseModel, Generic[T]):
    """Newest first. Pass `next` as `before` for the following page."""

    items: list[T]
    next: int | None


@dataclass(frozen=True)
class Window:
    before: int | None
    limit: int

    def rows(
        self, session: Session, query: Select[T], key: InstrumentedAttribute[int]
    ) -> tuple[Sequence[T], int | None]:
        """One page and its `next`. It starts from a key, so a deep page costs no more."""
        if self.before:
            query = query.where(key < self.before)
        rows: Sequence[Any] = session.scalars(
            query.order_by(key.desc()).limit(self.limit + 1)
        ).all()
        return rows[: self.limit], rows[self.limit - 1].id if len(rows) > self.limit else None


async def _window(
    before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Window:
    return Window(before, limit)


TheWindow = Annotated[Window, Depends(_window)]


def found(row: T | None, what: str) -> T:
    if row is None:
        raise HTTPException(status.HTTP_404_NOT_FOUND, f"there is no such {what}")
    return row


def conflict(why: str) -> HTTPException:
    return HTTPException(status.HTTP_409_CONFLICT, why)
