"""The service: receiving, storing, reporting, delivering, and the API."""
