"""How many CPUs this process may use: in a container, often fewer than its host has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def usable_cpus(root: Path = Path("/")) -> int:
    """The least of its affinity and the quotas of its control groups, rounded up."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *map(math.ceil, _quotas(root))])


@cache
def default_threads() -> int:
    """For one network or decoder. Worked out once, since it reads several files."""
    return min(usable_cpus(), 4)


def _quotas(root: Path) -> Iterator[float]:
    """A group is also bound by those above it. In a container, the mount is its own group."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            # Version 2 has one tree, whose line names no controller.
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            mount, group = root / "sys/fs/cgroup" / controllers, Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError):
                    text = " ".join((mount / folder / file).read_text("ascii") for file in files)
                    quota_us, period_us = text.split()
                    if quota_us not in ("max", "-1"):
                        yield int(quota_us) / int(period_us)
