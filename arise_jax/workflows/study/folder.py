"""Whose a study's folder is: this study starts there, resumes there, or is refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from arise_jax.evaluation.running.fingerprint import Fingerprint
from arise_jax.support.errors import InputError, option
from arise_jax.workflows.folders import claimed, contents
from arise_jax.workflows.ownership import OwnedFolder, Results
from arise_jax.workflows.report_files import require_report_extras
from arise_jax.workflows.study.progress import PROGRESS, Progress


@contextmanager
def open_folder(
    path: Path,
    fingerprint: Fingerprint,
    overwrite: bool,
    needed: Sequence[str],
    input_paths: Sequence[str],
) -> Iterator[Progress]:
    """The block must write the results. Only then is the progress of a replaced study removed.

    `needed` are the names of the files that it is going to write.
    """
    require_report_extras()

    def require_room(folder: OwnedFolder) -> None:
        if not overwrite:
            _require_empty_or_own(folder, fingerprint)
        folder.require_free(needed, Results.REPORT)

    with claimed(path, input_paths, require_room) as folder:
        own = Progress(folder, fingerprint.digest)
        if overwrite and own.is_finished:
            own.remove()
        own.start(fingerprint)
        yield own
        own.finish()
        for other in Progress.all_in(folder):
            if other.digest != own.digest and (overwrite or other.is_finished or not other.has_work):
                other.remove()


def _require_empty_or_own(folder: OwnedFolder, fingerprint: Fingerprint) -> None:
    if Progress(folder, fingerprint.digest).has_work:
        return
    path, way_out = folder.path, f"Choose another folder, or replace a study in it with {option('overwrite')}."
    for other in Progress.all_in(folder):
        if other.has_work:
            changed = " and ".join(other.differences(fingerprint)) or "settings"
            raise InputError(f"{path} holds a study with other {changed}, which this one cannot resume. {way_out}")
    if any(entry.name != PROGRESS for entry in contents(path)):
        raise InputError(f"{path} is not empty. {way_out}")
