"""Claiming an output folder before the long work starts."""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from arise_jax.support.errors import InputError
from arise_jax.support.writing import PARTIAL
from arise_jax.workflows.ownership import RECORD, OwnedFolder

FOLDS_ARE_KEPT = "The finished folds are kept here, and the same call resumes from them."
_LOCK, _SOFT_LOCK = ".arise-jax.lock", ".arise-jax.soft.lock"


def contents(folder: Path) -> list[Path]:
    """What the folder holds, apart from our lock and record, and the hidden drafts of a run that was killed."""
    entries = folder.iterdir() if folder.exists() else []
    others = [entry for entry in entries if entry.name not in (_LOCK, _SOFT_LOCK, RECORD)]
    return sorted(entry for entry in others if not entry.match(f".*{PARTIAL}"))


@contextmanager
def claimed(
    path: Path, input_paths: Sequence[str | Path] = (), require_room: Callable[[OwnedFolder], None] = lambda _: None
) -> Iterator[OwnedFolder]:
    """Make the folder, prove that it can be written, keep other runs out, and clear up after one that was killed.

    `require_room` raises an error if this run may not use the folder.
    """
    if not (path / RECORD).exists():
        # Once before the lock, which should not be left in a stranger's folder.
        require_room(OwnedFolder(path, input_paths))
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise OSError(error.errno, f"This folder cannot be written ({error.strerror})", str(path)) from error
    with _lock(path):
        folder = OwnedFolder(path, input_paths)
        folder.tidy()
        require_room(folder)
        yield folder
        folder.tidy()


def _lock(folder: Path) -> AbstractContextManager[object]:
    """The system's lock ends with its process. Without one the lock is a mere file, which can outlive a killed run."""
    try:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "flock not supported")
                return FileLock(folder / _LOCK).acquire(blocking=False)
        except NotImplementedError:  # older releases of filelock do not fall back by themselves
            return SoftFileLock(folder / _SOFT_LOCK).acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"Another run is using {folder}. Wait for it to end, or choose another folder. If you are sure that no "
            f"run is, then one that was killed has left its lock: delete {error.lock_file}, and run again to resume."
        ) from None
