"""The service: receiving, storing, reporting, delivering, and the API."""

__version__ = "0.1.0"
