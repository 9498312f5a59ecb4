"""What a kind of job must be able to do.

A task reads its rows as the job is claimed, works with no transaction open, and returns its
conclusion: a function that writes what it found, in the transaction that finishes the job.
"""

from collections.abc import Callable
from typing import Protocol

from sqlalchemy.orm import Session

from condyle.store.tables import Job, Result
from condyle_models.analyzer import Analyzer

Conclusion = Callable[[Session, Job], list[Result]]


class Task(Protocol):
    def perform(self, analyzer: Analyzer) -> Conclusion: ...

    def give_up(self, reason: str) -> Conclusion: ...


def nothing(session: Session, job: Job) -> list[Result]:
    return []
