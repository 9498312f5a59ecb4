"""What the knee networks learn from, and how. Only training imports this."""
