"""The anterior cruciate ligament on knee MR: normal, partly torn or completely torn."""

from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.wording import GRADE, LIGAMENT, state
from condyle_models.pipeline import Pipeline

PIPELINE = Pipeline(
    name="acl",
    title="ACL grade",
    takes="mr",
    labels=("normal", "partial", "complete", "tear"),
    concept=GRADE,
    site=LIGAMENT,
    caveat="From one sagittal series. No other structure is assessed, and grafts are not graded.",
    state=state,
    options=SeriesRules,
    coarser={"partial": "tear", "complete": "tear"},
)
