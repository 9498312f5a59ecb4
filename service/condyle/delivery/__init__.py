"""Emptying the outbox. Each kind of destination is one file, named in `kinds`."""
