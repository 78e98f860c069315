"""Claiming an output folder before the long work starts."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from arise_jax.compute.atomic import PARTIAL
from arise_jax.errors import InputError

_LOCK = ".arise-jax.lock"


def contents(folder: Path) -> list[Path]:
    """What the folder holds, apart from our lock and the drafts of a run that was killed."""
    entries = folder.iterdir() if folder.exists() else []
    return sorted(entry for entry in entries if entry.name != _LOCK and entry.suffix != PARTIAL)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make the folder, prove that it can be written, and keep other runs out. The lock ends with its process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(error.errno, f"This folder cannot be written ({error.strerror})", str(folder)) from error
    try:
        held = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it to end, or choose another folder.") from None
    with held:
        yield
