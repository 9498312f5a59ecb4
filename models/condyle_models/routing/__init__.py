"""Chooses the pipeline for a radiograph from its pixels."""

from condyle_models.routing.router import LABELS, Route, Router

__all__ = ["LABELS", "Route", "Router"]
