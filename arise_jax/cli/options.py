"""The options that several commands share. Those that always come together are a group, which is one parameter."""

import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from arise_jax.selection import AUTO, SELECTORS
from arise_jax.support.catalogue import offered

_METHODS = (
    f"The selector: {AUTO} (our most accurate), or one of {', '.join(offered(SELECTORS))}. "
    "By default the first of those that suits the outcome."
)
_FILE_PARAMETERS = ("model", "matrix", "samples", "blocks", "costs")


def _text(metavar: str, meaning: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=meaning)


MatrixFile = Annotated[Path, Argument(help="Text, Excel, Parquet, .h5ad, BIOM, .qza, ARFF, or a folder of counts.")]
ModelFile = Annotated[Path, Argument(help="The model.json of a study, or its folder.")]
Site = Annotated[str | None, _text("NAME", "The column of hospitals or platforms.")]
Blocks = Annotated[list[str] | None, _text("NAME=FILE", "More omics of the same samples. Repeatable.", "--block")]
Accept = Annotated[list[str] | None, _text("CODE", "Take the data as they are for this finding. Repeatable.")]
Group = Annotated[str | None, _text("NAME", "The column of patients, who then stay on one side of every split.")]
Jobs = Annotated[int | None, _text("N", "Worker processes on this machine; -1 for one for each core.")]
SchedulerAddress = Annotated[str | None, _text("ADDRESS", "A Dask scheduler, to run on its workers.")]


@dataclass(frozen=True)
class OutcomeOptions:
    """Where the outcome is. Each is a parameter of `read_data`."""

    samples: Annotated[Path | None, _text("SHEET", "A sample sheet, joined by sample ID; or a CLS file.")] = None
    label: Annotated[str | None, _text("NAME", "The column of class labels.")] = None
    label_pattern: Annotated[
        str | None, _text("REGEX", "Take the labels from the samples' names, as in '(ko|wt)'.")
    ] = None
    time: Annotated[str | None, _text("NAME", "For survival, the column of times to the event or to censoring.")] = None
    event: Annotated[str | None, _text("NAME", "For survival, the column that says whether the event was seen.")] = None
    event_values: Annotated[
        list[str] | None, _text("TEXT", "A value that means the event. Repeatable.", "--event-value")
    ] = None
    value: Annotated[str | None, _text("NAME", "The column of a quantity to predict.")] = None
    drop_unknown: Annotated[bool, Option("--drop-unknown", help="Leave out samples whose outcome is missing.")] = False

    @property
    def read_from(self) -> tuple[str, ...]:
        """The parameters that name the outcome's columns. A pattern or a CLS file stands in for `label`."""
        if self.time or self.event:
            return "time", "event"
        return ("value",) if self.value else ("label",)


@dataclass(frozen=True)
class FileOptions:
    """How the files are read. Each is a parameter of `read_data`."""

    classes: Annotated[list[str] | None, _text("LABEL", "Keep only this class. Repeatable.", "--class")] = None
    drop_samples: Annotated[
        list[str] | None, _text("PATTERN", "Samples to leave out. Repeatable.", "--drop-sample")
    ] = None
    id: Annotated[str | None, _text("NAME", "The column of sample IDs.")] = None
    samples_in: Annotated[str | None, _text("rows|columns", "Where the samples are, if the files leave it open.")] = (
        None
    )
    sheet: Annotated[str | None, _text("NAME", "The matrix's worksheet.")] = None
    samples_sheet: Annotated[str | None, _text("NAME", "The sample sheet's worksheet.")] = None
    columns: Annotated[list[str] | None, _text("PATTERN", "Read only these columns of numbers. Repeatable.")] = None
    drop: Annotated[list[str] | None, _text("PATTERN", "Columns or features to leave out. Repeatable.")] = None
    keep: Annotated[
        list[str] | None, _text("PATTERN", "Features that look like IDs or control probes. Repeatable.")
    ] = None
    missing: Annotated[list[str] | None, _text("TEXT", "Another spelling of a missing value. Repeatable.")] = None
    zeros_missing: Annotated[bool, Option("--zeros-missing", help="Read 0 as a missing value.")] = False
    decimal: Annotated[str | None, _text("MARK", "'.' or ',', if the file leaves it open.")] = None
    feature_id: Annotated[str | None, _text("NAME", "The column that names the features.")] = None
    measure: Annotated[str | None, _text("NAME", "Which measure to read: in columns' names, a column, or a layer.")] = (
        None
    )
    rank: Annotated[str | None, _text("NAME", "The taxonomic rank to read from MetaPhlAn; by default species.")] = None


@dataclass(frozen=True)
class PanelOptions:
    """How the panel is chosen."""

    n_features: Annotated[str, _text("N|auto", "The size of the panel.", "-k", "--n-features")] = "10"
    method: Annotated[str | None, _text("NAME", _METHODS)] = None
    max_features: Annotated[int, Option(metavar="N", min=1, help="The largest panel that -k auto considers.")] = 35
    include: Annotated[list[str] | None, _text("NAME", "A feature that must be in the panel. Repeatable.")] = None
    exclude: Annotated[list[str] | None, _text("NAME", "A feature that must not. Repeatable.")] = None
    profile: Annotated[str, _text("NAME", "A profile such as balanced, to skip ARISE's race.")] = "race"
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed of the folds, draws and forests.")] = 0
    device: Annotated[str | None, _text("NAME", "cpu, gpu, gpu:1 or gpu:all.")] = None


@dataclass(frozen=True)
class ModelOptions:
    """How a study's model is applied to new samples."""

    panel_only: Annotated[bool, Option("--panel-only", help="Leave out the study's clinical predictors.")] = False
    site: Site = None
    standardise: Annotated[
        bool | None, Option(help="Standardise each site on its own samples, so that each call depends on the others.")
    ] = None
    controls: Annotated[
        list[str] | None, _text("PATTERN", "Known controls to standardise on. Repeatable.", "--control")
    ] = None
    accept: Accept = None
    blocks: Blocks = None


def with_groups(command: Callable[..., None], without: Collection[str] = ()) -> Callable[..., None]:
    """The command as Typer needs it, with the fields of each group in the group's place.

    The fields named in `without` get no flag, and so keep their defaults.
    """
    groups, parameters = {}, []
    for name, parameter in signature(command).parameters.items():
        if is_dataclass(parameter.annotation) and isinstance(parameter.annotation, type):
            groups[name] = parameter.annotation
            parameters += [one for one in signature(groups[name]).parameters.values() if one.name not in without]
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            own = given.keys() & signature(group).parameters
            given[name] = group(**{field: given.pop(field) for field in own})
        command(**given)

    flat = Signature([one.replace(kind=Parameter.KEYWORD_ONLY) for one in parameters])
    run.__signature__ = flat  # type: ignore[attr-defined]
    return run


def origin(context: Context) -> dict[str, Any]:
    """The files, and a command with the same effect, as `run_study` and `validate_model` take them."""
    words, files = ["arise-jax", str(context.command.name)], []
    for parameter in context.command.params:
        name = str(parameter.name)
        given, source = context.params[name], context.get_parameter_source(name)
        if source is None or source.name == "DEFAULT":
            continue
        flag = max(parameter.opts, key=len)
        for one in given if isinstance(given, list | tuple) else [given]:
            if isinstance(one, bool):
                words.append(flag if one else parameter.secondary_opts[0])
            else:
                words += [flag, str(one)] if flag.startswith("-") else [str(one)]
            if name in _FILE_PARAMETERS:
                files.append(str(one))
    return {"input_files": files, "command": shlex.join(words)}
