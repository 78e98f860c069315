"""Refusing a job that cannot fit, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil

# Asking the system takes longer than a job this small could gain by it.
_ALWAYS_FITS = 2**27
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_VERSIONS = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def require_memory(n_bytes: float, job: str, way_out: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := free_memory()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free. {way_out}"
        )


def free_memory() -> int:
    """What the machine has left, or less under the limit of a container or a cluster's job."""
    return max(0, min([psutil.virtual_memory().available, *_room_in_cgroups()]))


def _room_in_cgroups() -> Iterator[int]:
    """Each limit, less what all processes of its group use, but for idle cached files, which the kernel can drop."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        own = Path(line.split(":", 2)[2].lstrip("/"))
        for group, (root, limit_file, usage_file, idle) in product((own, *own.parents), _VERSIONS):
            folder = _CGROUPS / root / group
            with suppress(OSError, ValueError):  # there is no such group, or its limit is "max"
                limit, used = (int((folder / name).read_text()) for name in (limit_file, usage_file))
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield limit - used + int(counts.get(idle, 0))
