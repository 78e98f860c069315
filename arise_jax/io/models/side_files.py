"""The files beside a model, which hold what it knows of single samples. The model names each, with its checksum."""

import hashlib
import itertools
import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal, TypeAlias

from arise_jax.support.errors import InputError
from arise_jax.support.schema import Stored, content_of, read
from arise_jax.support.writing import written_atomically

Ending: TypeAlias = Literal["sample_digests.json", "patient_values.json", "patient_values.skops"]
"""Of a side file's name. It says what the file holds."""

DIGESTS: Ending = "sample_digests.json"
VALUES: Ending = "patient_values.json"
SKOPS: Ending = "patient_values.skops"

# A model lists its side files first, so this much of it tells which it needs.
_HEAD_BYTES = 4096


class SideFile(Stored):
    name: str
    sha256: str

    def content(self, folder: Path) -> bytes | None:
        """None if the folder has no file of that name and checksum."""
        path = folder / self.name
        content = path.read_bytes() if path.is_file() else None
        return content if content is not None and checksum(content) == self.sha256 else None


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def listed_in(content: Any) -> dict[Ending, SideFile]:
    """The side files that a model's content names."""
    listed = read(dict[Ending, SideFile], dict(content).get("side_files", {}))
    for ending, side in listed.items():
        if Path(side.name).name != side.name or not side.name.endswith(ending):
            raise ValueError(f"a side file's name must end in {ending} and have no folder, unlike {side.name!r}")
    return listed


def read_side_files(file: Path, listed: Mapping[Ending, SideFile]) -> dict[Ending, bytes]:
    """The contents of those beside `file`. Only the digests may be absent, since no prediction needs them."""
    contents = {}
    for ending, side in listed.items():
        content = side.content(file.parent)
        if content is not None:
            contents[ending] = content
        elif ending != DIGESTS:
            is_there = (file.parent / side.name).exists()
            fault = "the one there belongs to another model, or has been changed" if is_there else "it is not there"
            raise InputError(
                f"{file} needs the file {side.name} beside it, but {fault}. That file holds values of the training "
                "samples, from which this model predicts. Copy it from the folder in which the model was saved."
            )
    return contents


def write_with_side_files(file: Path, content: dict[str, Any], sides: Mapping[Ending, bytes]) -> None:
    """Of the files that are there already, only `file` and the side files that it alone names are replaced."""
    replaceable = _side_files_of_only(file)
    paths = {ending: _free_path(file, ending, side, replaceable) for ending, side in sides.items()}
    listed = {ending: SideFile(name=paths[ending].name, sha256=checksum(side)) for ending, side in sides.items()}
    text = json.dumps({"side_files": content_of(listed)} | content, indent=1, allow_nan=False)
    files = {file: text.encode()} | {paths[ending]: side for ending, side in sides.items()}
    # All are written before any takes its place, so a full disk leaves an old model whole. The model's turn is last.
    with ExitStack() as drafts:
        for path, data in files.items():
            stream = drafts.enter_context(written_atomically(path))
            stream.write(data)
            stream.flush()
    for path in replaceable - files.keys():
        path.unlink()


def _free_path(file: Path, ending: Ending, content: bytes, replaceable: set[Path]) -> Path:
    """Such as model.patient_values.json, or where that is another's, model.2.patient_values.json."""
    stem = file.name.removesuffix(".json")
    stems = itertools.chain([stem], (f"{stem}.{number}" for number in itertools.count(2)))
    paths = (file.with_name(f"{one}.{ending}") for one in stems)
    return next(
        path
        for path in paths
        if path in replaceable or not path.exists() or (path.is_file() and path.read_bytes() == content)
    )


def _side_files_of_only(file: Path) -> set[Path]:
    """Those of the model now in `file` that are unchanged, and that no copy of it in the folder needs."""
    try:
        listed = listed_in(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return set()
    names = {side.name for side in listed.values() if side.content(file.parent) is not None}
    for other in file.parent.iterdir() if names else ():
        if other != file and other.is_file():
            with suppress(OSError), other.open("rb") as stream:
                head = stream.read(_HEAD_BYTES)
                if b'"side_files"' in head:
                    names = {name for name in names if json.dumps(name).encode() not in head}
    return {file.with_name(name) for name in names}
