"""Simulated lateral radiographs of the knee, with known positioning."""

from condyle_models.knee.simulation.films import SimulatedKnee, draw_knee

__all__ = ["SimulatedKnee", "draw_knee"]
