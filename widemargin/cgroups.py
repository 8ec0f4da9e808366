"""The limits that Linux's control groups, and so containers, put on this process."""

import math
from collections.abc import Iterator
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
_OWN = Path("/proc/self/cgroup")


def cpu_quota(cgroup: Path = ROOT, membership: Path = _OWN) -> float:
    """In cores."""
    forms = ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    found = _limits(cgroup, membership, "cpu", forms)
    return min((quota / period for quota, period in found), default=math.inf)


def memory_limit(cgroup: Path = ROOT, membership: Path = _OWN) -> float:
    """In bytes."""
    found = _limits(cgroup, membership, "memory", (["memory.max"], ["memory.limit_in_bytes"]))
    return min((limit for (limit,) in found), default=math.inf)


def _limits(
    root: Path, membership: Path, controller: str, forms: tuple[list[str], list[str]]
) -> Iterator[list[int]]:
    """Of this process's group and each above it. `forms` has the files of version 2 and of 1."""
    groups = {"": "/", controller: "/"}  # version 2 names no controller
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), path)
    for mount, names in zip(("", controller), forms, strict=True):
        own = Path(groups[mount].lstrip("/"))
        for folder in (root / mount / group for group in (own, *own.parents)):
            if all((folder / name).exists() for name in names):
                words = " ".join((folder / name).read_text() for name in names).split()
                if words[0] not in ("max", "-1"):
                    yield [*map(int, words)]
