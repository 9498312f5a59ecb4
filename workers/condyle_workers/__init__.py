"""The job function, and the dispatchers that run it."""
