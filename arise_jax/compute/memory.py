"""Refusing a job that cannot fit, before it starts."""

from collections.abc import Iterator
from pathlib import Path

import psutil

# Asking the system takes longer than a job this small could gain by it.
_ALWAYS_FITS = 2**27
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def require_memory(n_bytes: float, job: str, way_out: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := free_memory()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free. {way_out}"
        )


def free_memory() -> int:
    """What the machine has left, or less under the limit of a container or a cluster's job."""
    used = psutil.Process().memory_info().rss
    return max(0, min([psutil.virtual_memory().available, *(limit - used for limit in _cgroup_limits())]))


def _cgroup_limits() -> Iterator[int]:
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        own = Path(line.split(":", 2)[2].lstrip("/"))
        for group in (own, *own.parents):
            for file in (_CGROUPS / group / "memory.max", _CGROUPS / "memory" / group / "memory.limit_in_bytes"):
                if file.exists() and (limit := file.read_text().strip()).isdecimal():
                    yield int(limit)
