"""The pipelines that Condyle runs."""

from condyle_models import acl, implant, knee, taper
from condyle_models.pipeline import Pipeline

PIPELINES: dict[str, Pipeline] = {
    pipeline.name: pipeline
    for pipeline in (knee.PIPELINE, acl.PIPELINE, implant.PIPELINE, taper.PIPELINE)
}
