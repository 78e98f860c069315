"""A model as readable JSON, and the files beside it, which hold what it knows of single samples. Nothing is pickled."""

import hashlib
import itertools
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import sklearn
from pydantic import PositiveInt, ValidationError

from arise_jax import __version__
from arise_jax.data.outcomes import OUTCOMES
from arise_jax.data.outcomes.graded import Graded
from arise_jax.io.models.estimators import Archive, dump_members, load_members
from arise_jax.io.models.migration import EARLIER_FORMS, earlier_skops, has_earlier_layout, migrated, with_guards
from arise_jax.learners import LEARNERS
from arise_jax.model.members import Foreign
from arise_jax.model.panel import PanelModel
from arise_jax.support.messages import InputError, option, some
from arise_jax.support.schema import Keys, Stored, Supplies, content_of, parts_in, read
from arise_jax.support.writing import written_atomically

Ending: TypeAlias = Literal["sample_digests.json", "patient_values.json", "patient_values.skops"]
"""Of a side file's name. It says what the file holds."""

DIGESTS: Ending = "sample_digests.json"
VALUES: Ending = "patient_values.json"
SKOPS: Ending = "patient_values.skops"

# A model lists its side files first, so this much of it tells which it needs.
_HEAD_BYTES = 4096
FORMAT_VERSION = 3
_FITTED_PARTS = ("scaling", "predictor", "sites", "familiarity")
# What data of the wrong form can raise on their way through the readers.
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile)


class SideFile(Stored):
    name: str
    sha256: str

    def content(self, folder: Path) -> bytes | None:
        """None if the folder has no file of that name and checksum."""
        path = folder / self.name
        content = path.read_bytes() if path.is_file() else None
        return content if content is not None and checksum(content) == self.sha256 else None


class _Files(NamedTuple):
    content: dict[str, Any]
    sides: dict[Ending, bytes]


class _Version(Stored):
    format_version: PositiveInt


def save_model(model: PanelModel, file: str | Path) -> None:
    """Write a model as JSON that holds no sample's values, and beside it what the model knows of single samples.

    Parameters
    ----------
    model : PanelModel
        From a study, or from `load_model`.
    file : str or Path
        Where to write it. Beside `NAME.json` go `NAME.sample_digests.json`, by which a validation recognises the
        training samples; and `NAME.patient_values.json` or `.skops`, if the model predicts from their values, as most
        ensembles do. A model that `file` holds already is replaced with its own such files. No other file is.

    Raises
    ------
    InputError
        If the model could not be loaded again. Nothing is written then.
    """
    _write_with_side_files(Path(file), *checked_files(model))


def load_model(file: str | Path) -> PanelModel:
    """Read a model that this or an earlier release has saved.

    Parameters
    ----------
    file : str or Path
        A study's `model.json`, or its folder. The files that were saved beside it are read too. Without the one of
        digests it predicts the same, but a validation cannot recognise its training samples.

    Returns
    -------
    PanelModel

    Raises
    ------
    InputError
        If the file is damaged or from a later release, or needs a file of patients' values that is not beside it.
    """
    file = Path(file)
    if file.is_dir():
        file = file / "model.json"
    try:
        content = json.loads(file.read_bytes())
        return with_guards(_read(content, _read_side_files(file, _side_files(content, file))))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{file} is not a model that can be read: {_reason(error)}.") from error


def checked_files(model: PanelModel) -> _Files:
    """What `save_model` writes, once it has been read back."""
    try:
        files = _write(model)
        _read(json.loads(json.dumps(files.content, allow_nan=False)), files.sides)
    except _DAMAGE as error:
        raise InputError(f"The model cannot be saved: {_reason(error)}.{_ways_on(model)}") from error
    return files


def _ways_on(model: PanelModel) -> str:
    names = dict.fromkeys(keys[-1] for keys, part in parts_in(model) if isinstance(part, Foreign))
    if not names:
        return ""
    return (
        f" It needs scikit-learn's own object for {some(names)}. Use another classifier in its place; or leave out "
        f"{option('out')}, and predict with the result's model without saving it."
    )


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        place, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        return f"{place}: {message}" if place else message
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)


def _write(model: PanelModel) -> _Files:
    written_by = {"arise-jax": __version__, "scikit-learn": sklearn.__version__}
    content = {"format_version": FORMAT_VERSION, "written_by": written_by} | content_of(model)
    # Last, since it can be long, and people read the file from the top.
    content["required_features"] = content.pop("required_features")

    sides: dict[Ending, bytes] = {}
    if model.familiarity is not None and model.familiarity.fingerprints is not None:
        sides[DIGESTS] = json.dumps(_swapped(content, ("familiarity", "fingerprints"), None)).encode()
    estimators: dict[str, Any] = {}
    private: list[Keys] = []
    for keys, part in parts_in(model):
        if isinstance(part, Foreign):
            # A model that was trained within sites has two classifiers, whose members share their names.
            name = str(keys if keys[-1] in estimators else keys[-1])
            estimators[name] = _swapped(content, (*keys, "estimator"), name)
        elif part.holds_samples:
            private.append(keys)
    if estimators:
        sides[SKOPS] = dump_members(estimators)
    if model.from_format_2:
        private = [(name,) for name in _FITTED_PARTS]
    if private:
        parts = [{"place": keys, "content": _swapped(content, keys, None)} for keys in private]
        sides[VALUES] = json.dumps({"parts": parts}, allow_nan=False).encode()
    return _Files(content, sides)


def _swapped(content: Any, keys: Keys, new: Any) -> Any:
    """Put `new` at that place in the content, and return what was there."""
    holder = reduce(getitem, keys[:-1], content)
    old, holder[keys[-1]] = holder[keys[-1]], new
    return old


def _side_files(content: Any, file: Path) -> dict[Ending, SideFile]:
    version = read(_Version, content).format_version
    if version > FORMAT_VERSION:
        raise ValueError(f"its format, {version}, needs a later release of arise-jax")
    if version >= 3:
        return _listed_in(content)
    skops = earlier_skops(content, file)
    return {} if skops is None else {SKOPS: SideFile(**skops)}


def _read(content: dict[str, Any], sides: Mapping[Ending, bytes]) -> PanelModel:
    if VALUES in sides:
        # In reverse, since a part may have had one of its own taken out before it.
        for part in reversed(json.loads(sides[VALUES])["parts"]):
            _swapped(content, part["place"], part["content"])
    if DIGESTS in sides:
        content["familiarity"]["fingerprints"] = json.loads(sides[DIGESTS])
    archive = Archive(sides[SKOPS]) if SKOPS in sides else None
    names = [] if archive is None else list(archive.members)
    release = read(dict[str, str], content.get("written_by", {})).get("scikit-learn")
    if has_earlier_layout(content):
        content, names = migrated(content, archive)
    estimators = load_members(archive, names, release) if archive and names else {}
    model = read(PanelModel, content, Supplies(_forms, estimators))
    model.check()
    return model


def _forms() -> Iterator[type]:
    """The fitted forms that the learners and the outcomes bring. A learner is imported only once it is reached."""
    yield from (outcome.regression for outcome in OUTCOMES.values() if issubclass(outcome, Graded))
    yield from (listed.load().fitted for listed in LEARNERS.values())
    yield from EARLIER_FORMS


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _listed_in(content: Any) -> dict[Ending, SideFile]:
    """The side files that a model's content names."""
    listed = read(dict[Ending, SideFile], dict(content).get("side_files", {}))
    for ending, side in listed.items():
        if Path(side.name).name != side.name or not side.name.endswith(ending):
            raise ValueError(f"a side file's name must end in {ending} and have no folder, unlike {side.name!r}")
    return listed


def _read_side_files(file: Path, listed: Mapping[Ending, SideFile]) -> dict[Ending, bytes]:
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


def _write_with_side_files(file: Path, content: dict[str, Any], sides: Mapping[Ending, bytes]) -> None:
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
        listed = _listed_in(json.loads(file.read_bytes()))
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
