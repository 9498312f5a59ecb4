"""Lateral knee positioning: how far the femoral condyles are from superimposed."""

from condyle_models.knee.options import KneeOptions
from condyle_models.knee.statement import state
from condyle_models.pipeline import Code, Pipeline

PIPELINE = Pipeline(
    name="knee",
    title="Lateral knee positioning",
    takes="radiograph",
    labels=("accept", "borderline", "reject"),
    concept=Code("KNEE-POSITION", "99CONDYLE", "Lateral knee positioning"),
    site=Code("72696002", "SCT", "Knee"),
    caveat="Positioning only. The radiographer decides whether a repeat is worth its dose.",
    state=state,
    options=KneeOptions,
    for_room=True,
    hedge="borderline",
)
