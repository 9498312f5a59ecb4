"""The pipelines that Condyle runs."""

from condyle_models import acl, implant
from condyle_models.pipeline import Pipeline

PIPELINES: dict[str, Pipeline] = {
    pipeline.name: pipeline for pipeline in (acl.PIPELINE, implant.PIPELINE)
}
