"""Simulated knee MR: anatomies, a scanner, and DICOM studies made with them."""
