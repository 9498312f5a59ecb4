"""Timings. They are run by hand, on a quiet machine, and never as tests."""
