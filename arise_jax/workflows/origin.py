"""Where an analysis came from: for its report, and so that it never writes over what it read."""

from collections.abc import Iterable, Iterator
from pathlib import Path


class InputFiles:
    """The files that a run has read, recognised under any name or link."""

    def __init__(self, paths: Iterable[str | Path] = ()) -> None:
        files = (file for path in paths for file in _files_read(Path(path)))
        self._identities = set(map(_identity, files)) - {None}

    def __contains__(self, file: Path) -> bool:
        return _identity(file) in self._identities


def _files_read(path: Path) -> Iterator[Path]:
    yield path
    if _identity(path) is not None and path.is_dir():
        yield from path.glob("*")
        # A folder of counts may have a folder for each sample. Of a study's folder, only the model is read.
        if not (path / "model.json").exists():
            yield from path.glob("*/*")


def _identity(path: Path) -> tuple[int, int] | Path | None:
    """What all names of one file share, or None if there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    # Some network drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


Inputs = InputFiles
