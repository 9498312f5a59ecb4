"""Corrosion of a retrieved femoral stem's taper, from microscope photographs."""

from condyle_models.pipeline import Code, Pipeline
from condyle_models.taper.statement import CORROSION, GRADES, state

PIPELINE = Pipeline(
    name="taper",
    title="Taper corrosion",
    takes="photograph",
    labels=GRADES,
    concept=CORROSION,
    site=Code("24136001", "SCT", "Hip joint"),
    caveat="Screens a retrieved stem for further study. Fretting and the head are not assessed.",
    state=state,
)
