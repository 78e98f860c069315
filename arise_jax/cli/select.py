"""`arise-jax select`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from arise_jax.cli.console import note, phases_shown, plain_messages, show_table, use_compilation_cache

_METHODS = "arise, pair-error, or one filter: pos, fisher, snr, welch, bhattacharyya, rank-auc or mi"


def select(
    matrix: Annotated[Path, Argument(help="A CSV or TSV file: one row for each sample, one column for each feature.")],
    label: Annotated[str, Option(metavar="NAME", help="The column of class labels.")],
    n_features: Annotated[str, Option("-k", "--n-features", metavar="N|auto", help="The size of the panel.")] = "10",
    method: Annotated[str, Option(metavar="NAME", help=f"{_METHODS}.")] = "arise",
    max_features: Annotated[int, Option(metavar="N", min=1, help="The largest panel that -k auto considers.")] = 35,
    include: Annotated[list[str] | None, Option(metavar="NAME", help="A feature that must be in. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="NAME", help="A feature that must not. Repeatable.")] = None,
    stand_ins: Annotated[int, Option(metavar="N", min=0, help="Show each feature's N closest stand-ins.")] = 0,
    profile: Annotated[str, Option(metavar="NAME", help="A profile such as balanced, to skip ARISE's race.")] = "race",
    group: Annotated[str | None, Option(metavar="NAME", help="The column of patients, kept whole in folds.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed of the folds, draws and forests.")] = 0,
    drop: Annotated[list[str] | None, Option(metavar="PATTERN", help="Columns to leave out. Repeatable.")] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Features that look like IDs. Repeatable.")
    ] = None,
    missing: Annotated[list[str] | None, Option(metavar="TEXT", help="A spelling of missing. Repeatable.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="'.' or ',', where the file leaves it open.")] = None,
    device: Annotated[str | None, Option(metavar="NAME", help="cpu, gpu, gpu:1 or gpu:all.")] = None,
) -> None:
    """Choose a panel of features that tells the classes apart.

    Prints the features in the order chosen, with the reasons: as a table on a terminal, and otherwise as TSV.
    """
    with plain_messages():
        with phases_shown("Reading"):
            from arise_jax.io.labelled import read_labelled

            selector = _selector(method, profile).set_params(n_features=_size(n_features), max_features=max_features)
            selector.set_params(include=include, exclude=exclude, random_state=seed, device=device)
            table = read_labelled(
                matrix, label, group=group, drop=drop or (), keep=keep or (), missing=missing or (), decimal=decimal
            )
            for line in table.notes:
                note(line)
            use_compilation_cache()
            try:
                selector.fit(table.X, table.y, table.groups)
            except ValueError as error:
                raise ValueError(str(error).replace("profile='balanced'", "--profile balanced")) from error
        if (weights := getattr(selector, "profile_weights_", None)) is not None:
            note(
                "Consensus of profiles: " + ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items()) + "."
            )
        if (curve := selector.size_curve_) is not None:
            scores = ", ".join(f"{size}: {score:.2f}" for size, score in curve["balanced_accuracy"].items())
            note(f"Chose {selector.n_selected_} features. Balanced accuracy in the inner folds, by size: {scores}.")
        # A position among the features read would be mistaken for a column of the file.
        panel = selector.summary().drop(columns="column").reset_index()
        if stand_ins:
            found = selector.stand_ins(table.X, stand_ins)
            shown = (
                found["stand_in"] + found["correlation"].map(" ({:.2f})".format) if len(found) else found["stand_in"]
            )
            panel["stand_ins"] = panel["feature"].map(shown.groupby(found["feature"]).agg("; ".join)).fillna("")
        show_table(panel)


def _size(text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"-k must be a whole number of at least 1, or auto, not {text!r}.")
    return text if text == "auto" else int(text)


def _selector(method: str, profile: str) -> Any:
    from arise_jax.selection.methods import make_selector

    selector = make_selector(method)
    if profile == "race":
        return selector
    if "profile" not in selector.get_params():
        raise ValueError(f"--profile applies to --method arise only, not to {method!r}. Leave one of them out.")
    return selector.set_params(profile=profile.replace("-", "_"))
