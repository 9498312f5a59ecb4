"""Networks, samples and schedules for the finder and the grader. Needs the `train` extra."""
