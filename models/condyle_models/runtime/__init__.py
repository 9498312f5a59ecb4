"""Bundles on disk and their ONNX Runtime sessions."""
