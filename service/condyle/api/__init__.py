"""HTTP: health and metrics for anyone, the rest for those with a token or a sign-in."""
