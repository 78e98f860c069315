"""Options that several commands share. Each command takes them by these names, and passes on its `Context.params`."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from arise_jax.cli.console import note
from arise_jax.support.errors import InputError
from arise_jax.support.findings import Audit

_METHODS = (
    "auto (our best), arise, pair-error, or a filter: pos, fisher, snr, welch, bhattacharyya, rank-auc or mi. "
    "By default arise for classes, and otherwise auto."
)
_FILE_PARAMETERS = ("model", "matrix", "samples", "blocks", "costs")


def _text(metavar: str, meaning: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=meaning)


Matrix = Annotated[Path, Argument(help="Text, Excel, Parquet, .h5ad, BIOM, .qza, ARFF, or a folder of counts.")]
Model = Annotated[Path, Argument(help="The model.json of a study, or its folder.")]
Samples = Annotated[Path | None, _text("SHEET", "A sample sheet, joined by sample ID; or a CLS file.")]
Label = Annotated[str | None, _text("NAME", "The column of class labels.")]
LabelPattern = Annotated[str | None, _text("REGEX", "Take the labels from the samples' names, as in '(ko|wt)'.")]
Time = Annotated[str | None, _text("NAME", "For survival, the column of times to the event or to censoring.")]
Event = Annotated[str | None, _text("NAME", "For survival, the column that says whether the event was seen.")]
EventValues = Annotated[list[str] | None, _text("TEXT", "A value that means the event. Repeatable.", "--event-value")]
Value = Annotated[str | None, _text("NAME", "The column of a quantity to predict.")]
DropUnknown = Annotated[bool, Option("--drop-unknown", help="Leave out samples whose outcome is missing.")]
Site = Annotated[str | None, _text("NAME", "The column of hospitals or platforms.")]
Blocks = Annotated[list[str] | None, _text("NAME=FILE", "More omics of the same samples. Repeatable.", "--block")]
PanelOnly = Annotated[bool, Option("--panel-only", help="Leave out the study's clinical predictors.")]
Standardise = Annotated[
    bool | None, Option(help="Standardise each site on its own samples, so that each call depends on the others.")
]
Controls = Annotated[list[str] | None, _text("PATTERN", "Known controls to standardise on. Repeatable.", "--control")]
Accept = Annotated[list[str] | None, _text("CODE", "Take the data as they are for this finding. Repeatable.")]
Group = Annotated[str | None, _text("NAME", "The column of patients, who then stay on one side of every split.")]
Classes = Annotated[list[str] | None, _text("LABEL", "Keep only this class. Repeatable.", "--class")]
DropSamples = Annotated[list[str] | None, _text("PATTERN", "Samples to leave out. Repeatable.", "--drop-sample")]
Id = Annotated[str | None, _text("NAME", "The column of sample IDs.")]
SamplesIn = Annotated[str | None, _text("rows|columns", "Where the samples are, if the files leave it open.")]
Sheet = Annotated[str | None, _text("NAME", "The matrix's worksheet.")]
SamplesSheet = Annotated[str | None, _text("NAME", "The sample sheet's worksheet.")]
Columns = Annotated[list[str] | None, _text("PATTERN", "Read only these columns of numbers. Repeatable.")]
Drop = Annotated[list[str] | None, _text("PATTERN", "Columns or features to leave out. Repeatable.")]
Keep = Annotated[list[str] | None, _text("PATTERN", "Features that look like IDs or control probes. Repeatable.")]
Missing = Annotated[list[str] | None, _text("TEXT", "Another spelling of a missing value. Repeatable.")]
ZerosMissing = Annotated[bool, Option("--zeros-missing", help="Read 0 as a missing value.")]
Decimal = Annotated[str | None, _text("MARK", "'.' or ',', if the file leaves it open.")]
FeatureId = Annotated[str | None, _text("NAME", "The column that names the features.")]
Measure = Annotated[str | None, _text("NAME", "Which measure to read: in columns' names, a column, or a layer.")]
Rank = Annotated[str | None, _text("NAME", "The taxonomic rank to read from MetaPhlAn; by default species.")]

Size = Annotated[str, _text("N|auto", "The size of the panel.", "-k", "--n-features")]
Method = Annotated[str | None, _text("NAME", _METHODS)]
MaxFeatures = Annotated[int, Option(metavar="N", min=1, help="The largest panel that -k auto considers.")]
Include = Annotated[list[str] | None, _text("NAME", "A feature that must be in the panel. Repeatable.")]
Exclude = Annotated[list[str] | None, _text("NAME", "A feature that must not. Repeatable.")]
Profile = Annotated[str, _text("NAME", "A profile such as balanced, to skip ARISE's race.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The seed of the folds, draws and forests.")]
Device = Annotated[str | None, _text("NAME", "cpu, gpu, gpu:1 or gpu:all.")]
Jobs = Annotated[int | None, _text("N", "Worker processes on this machine; -1 for one for each core.")]
Scheduler = Annotated[str | None, _text("ADDRESS", "A Dask scheduler, to run on its workers.")]


def read_files(given: Mapping[str, Any], *, need_labels: bool = True, **more: Any) -> tuple[Any, Any]:
    """`read_data` with those of a command's options that it has a parameter for; and each feature's block, or None."""
    from inspect import signature

    from arise_jax.io.blocks import with_blocks
    from arise_jax.io.reading import read_data
    from arise_jax.io.settings import ReadSettings, names_of

    has_classes = given["label"] or given["label_pattern"] or str(given["samples"]).lower().endswith(".cls")
    if need_labels and is_for_classes(given) and not has_classes:
        raise InputError(
            "Say where the classes are, with --label NAME, --label-pattern REGEX or --samples FILE.cls. For survival, "
            "give --time NAME and --event NAME; and for a quantity, --value NAME."
        )
    files = {name: Path(file) for name, file in assignments("--block", "NAME=FILE", given.get("blocks")).items()}
    settings = {name: value for name, value in given.items() if name in signature(read_data).parameters} | more
    wanted = settings.get("features", [])
    settings["features"] = [name for name in wanted if name.partition(":")[0] not in files]
    data, blocks = read_data(**settings), None
    if files:
        request = ReadSettings(missing=names_of(given["missing"]), decimal=given["decimal"], features=wanted)
        own_name = Path(given["matrix"]).name.partition(".")[0]
        data, blocks = with_blocks(
            data, own_name, files, request, settings["zeros_missing"], Audit(given.get("accept"))
        )
    for line in data.notes:
        note(line)
    return data, blocks


def audited(data: Any, given: Mapping[str, Any], selector: Any = None) -> Any:
    """The audit that a study with no other options would make. With a selector, it is for that selector alone."""
    from arise_jax.workflows.study.assay import AssaySettings
    from arise_jax.workflows.study.audit import Wishes, audited_cohort
    from arise_jax.workflows.study.cohort import OutcomeSettings, SampleColumns

    wishes = Wishes(given["accept"], asked_for(given, data.X.columns), selector, fits_model=selector is None)
    assay, outcome = AssaySettings(zeros_missing=given["zeros_missing"]), OutcomeSettings(outcome_kind(given))
    return audited_cohort(data.X, data.y, SampleColumns(data.groups), assay, outcome, wishes)


def asked_for(given: Mapping[str, Any], features: Iterable[str]) -> list[str]:
    """The classes and features that the user has named, and that the audit therefore leaves in."""
    from arise_jax.io.settings import matching, names_of

    names = list(features)
    return [*names_of(given["classes"]), *compress(names, matching(names, names_of(given["keep"])))]


def assignments(flag: str, form: str, given: Sequence[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in given or []:
        name, _, value = item.partition("=")
        if not name or not value or name in found or ":" in name:
            raise InputError(f"{flag} must be {form}, with each name once and without a colon, not {item!r}.")
        found[name] = value
    return found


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


def outcome_kind(given: Mapping[str, Any]) -> str:
    if given["time"] or given["event"]:
        return "survival"
    return "continuous" if given["value"] else "classes"


def is_for_classes(given: Mapping[str, Any]) -> bool:
    return outcome_kind(given) == "classes"


def chosen_selector(given: Mapping[str, Any]) -> Any:
    from arise_jax.selection.methods import make_selector

    selector, size = make_selector(given["method"], for_classes=is_for_classes(given)), given["n_features"]
    if size != "auto" and not (size.isdecimal() and int(size) > 0):
        raise InputError(f"-k must be a whole number of at least 1, or auto, not {size!r}.")
    if given["profile"] != "race":
        if "profile" not in selector.get_params():
            raise InputError(
                f"--profile applies to --method arise only, not to {given['method'] or 'auto'!r}. Leave one out."
            )
        selector.set_params(profile=given["profile"].replace("-", "_"))
    constraints = {name: list(given[name]) for name in ("include", "exclude") if given[name]}
    return selector.set_params(
        n_features=size if size == "auto" else int(size),
        max_features=given["max_features"],
        random_state=given["seed"],
        device=given["device"],
        **constraints,
    )
