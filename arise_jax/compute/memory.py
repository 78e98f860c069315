"""Refusing a job that cannot fit in memory, and keeping large intermediate numbers in a temporary file."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import psutil

# Asking the system takes longer than a job this small could gain by it.
_ALWAYS_FITS = 2**27
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_VERSIONS = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
_LARGE_BYTES = 2**26
_CELL_BYTES = 8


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


class FileScratch:
    """A matrix of float64 that is read and written by two slices. Unlike a memory map, it keeps nothing resident."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the table)
        self._seeking = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        rows, columns = self._ranges(index)
        values = np.empty((len(rows), len(columns)))
        with self._seeking:
            for row in self._at_each(values, rows, columns):
                self._file.readinto(row.data)
        return values

    def __setitem__(self, index: tuple[slice, slice], values: np.ndarray) -> None:
        with self._seeking:
            try:
                for row in self._at_each(np.ascontiguousarray(values, np.float64), *self._ranges(index)):
                    self._file.write(row.data)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    error.errno,
                    f"The features' scores could not be written to {tempfile.gettempdir()}: {error.strerror}. Set the "
                    "environment variable TMPDIR to a folder with more room.",
                ) from error

    def _ranges(self, index: tuple[slice, slice]) -> list[range]:
        return [range(size)[part] for size, part in zip(self.shape, index, strict=True)]

    def _at_each(self, values: np.ndarray, rows: range, columns: range) -> Iterator[np.ndarray]:
        """Each row of `values`, with the file at its place."""
        for row, number in zip(values, rows, strict=True):
            self._file.seek(_CELL_BYTES * (number * self.shape[1] + columns.start))
            yield row


Scratch = np.ndarray | FileScratch


def go_to_disk(n_tables: int, shape: tuple[int, int]) -> bool:
    """Large tables do, if they leave half of the temporary folder's room to others."""
    n_bytes = _CELL_BYTES * shape[0] * shape[1]
    return n_bytes >= _LARGE_BYTES and 2 * n_tables * n_bytes <= shutil.disk_usage(tempfile.gettempdir()).free


def empty_tables(n_tables: int, shape: tuple[int, int]) -> list[Scratch]:
    make = FileScratch if go_to_disk(n_tables, shape) else np.empty
    return [make(shape) for _ in range(n_tables)]


def read_columns(table: Scratch, columns: np.ndarray) -> np.ndarray:
    if isinstance(table, np.ndarray):
        return table.take(columns, axis=1)
    return np.vstack([table[row : row + 1, :].take(columns, axis=1) for row in range(table.shape[0])])
