"""Whose a study's folder is: this study starts there, resumes there, or is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arise_jax.errors import InputError, option
from arise_jax.evaluation.fingerprint import Fingerprint
from arise_jax.workflows.folders import claimed, contents
from arise_jax.workflows.study.output import check_replaceable
from arise_jax.workflows.study.progress import PROGRESS, Progress


@contextmanager
def open_folder(folder: Path, fingerprint: Fingerprint, overwrite: bool) -> Iterator[Progress]:
    """The block must write the results. Only then is the progress of a replaced study removed."""
    own = Progress.of(folder, fingerprint.digest)
    # Once before the lock, which should not be left in a stranger's folder.
    _require_room(folder, own, fingerprint, overwrite)
    with claimed(folder):
        _require_room(folder, own, fingerprint, overwrite)
        if overwrite and own.is_finished:
            own.remove()
        own.start(fingerprint)
        yield own
        own.finish()
        for other in Progress.all_in(folder):
            if other.path != own.path and (overwrite or other.is_finished or not other.has_work):
                other.remove()


def _require_room(folder: Path, own: Progress, fingerprint: Fingerprint, overwrite: bool) -> None:
    check_replaceable(folder)
    if overwrite or own.has_work:
        return
    way_out = f"Choose another folder, or replace a study in it with {option('overwrite')}."
    for other in Progress.all_in(folder):
        if other.has_work:
            changed = " and ".join(other.differences(fingerprint)) or "settings"
            raise InputError(f"{folder} holds a study with other {changed}, which this one cannot resume. {way_out}")
    if any(entry.name != PROGRESS for entry in contents(folder)):
        raise InputError(f"{folder} is not empty. {way_out}")
