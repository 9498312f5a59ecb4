"""What the training recipes of all pipelines share."""
