"""HTTP: health and metrics for anyone, results for those with a token."""
