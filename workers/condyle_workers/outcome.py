"""What a worker tells its parent."""

from dataclasses import dataclass

from condyle.store.tables import JobState
from condyle_models.finding import Finding


@dataclass(frozen=True)
class Outcome:
    """What one attempt came to, for the metrics."""

    state: JobState
    waited_s: float
    took_s: float
    findings: tuple[Finding, ...] = ()
