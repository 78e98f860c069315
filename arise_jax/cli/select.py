"""`arise-jax select`."""

from typing import Annotated

from typer import Context, Option

from arise_jax.cli import options
from arise_jax.cli.console import note, phases_shown, plain_messages, prepare_jax, show_table
from arise_jax.support.findings import require_none_stopped
from arise_jax.support.wording import METRIC_NAMES


def select(
    context: Context,
    matrix: options.Matrix,
    samples: options.Samples = None,
    label: options.Label = None,
    label_pattern: options.LabelPattern = None,
    time: options.Time = None,
    event: options.Event = None,
    event_values: options.EventValues = None,
    value: options.Value = None,
    drop_unknown: options.DropUnknown = False,
    group: options.Group = None,
    accept: options.Accept = None,
    n_features: options.Size = "10",
    method: options.Method = None,
    max_features: options.MaxFeatures = 35,
    include: options.Include = None,
    exclude: options.Exclude = None,
    profile: options.Profile = "race",
    seed: options.Seed = 0,
    device: options.Device = None,
    stand_ins: Annotated[int, Option(metavar="N", min=0, help="Show up to N stand-ins for each feature.")] = 0,
    classes: options.Classes = None,
    drop_samples: options.DropSamples = None,
    id: options.Id = None,
    samples_in: options.SamplesIn = None,
    sheet: options.Sheet = None,
    samples_sheet: options.SamplesSheet = None,
    columns: options.Columns = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    missing: options.Missing = None,
    zeros_missing: options.ZerosMissing = False,
    decimal: options.Decimal = None,
    feature_id: options.FeatureId = None,
    measure: options.Measure = None,
    rank: options.Rank = None,
) -> None:
    """Choose a panel of features that tells the classes apart, or follows survival or a quantity.

    Prints the features in the order chosen, with the reasons: as a table on a terminal, and otherwise as TSV.
    """
    with plain_messages(context):
        import pandas as pd

        from arise_jax.support.cautions import announce

        with phases_shown("Reading"):
            selector, (data, _) = options.chosen_selector(context.params), options.read_files(context.params)
            prepare_jax(device)
            audited = options.audited(data, context.params, selector)
            require_none_stopped(audited.findings)
            announce(audited.findings)
            cohort, y = audited.cohort, audited.cohort.outcome.values
            X = pd.DataFrame(cohort.X, cohort.samples, cohort.features, copy=False)
            selector = audited.selector.fit(X, y, cohort.groups)
        if (weights := getattr(selector, "profile_weights_", None)) is not None:
            note(
                "Consensus of profiles: " + ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items()) + "."
            )
        if (curve := selector.size_curve_) is not None:
            scores = ", ".join(f"{size}: {score:.2f}" for size, score in curve.iloc[:, 0].items())
            metric = METRIC_NAMES[curve.columns[0]]
            note(f"Chose {selector.n_selected_} features. {metric} in the inner folds, by size: {scores}.")
        # A position among the features read would be mistaken for a column of the file.
        panel = selector.summary().drop(columns="column").reset_index()
        if stand_ins:
            found = list(selector.stand_ins(X, stand_ins, y=y).itertuples())
            panel["stand_ins"] = [
                "; ".join(f"{row.stand_in} ({row.correlation:.2f})" for row in found if row.feature == name)
                for name in panel["feature"]
            ]
        show_table(panel)
