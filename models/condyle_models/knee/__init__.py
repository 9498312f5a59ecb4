"""Lateral knee positioning: how far the femoral condyles are from superimposed."""
