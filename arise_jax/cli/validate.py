"""`arise-jax validate`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from arise_jax.cli import options
from arise_jax.cli.console import note, plain_messages, show_table


def validate(
    context: Context,
    model: options.Model,
    matrix: options.Matrix,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the report and the tables go.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a validation that is already in FOLDER.")] = False,
    samples: options.Samples = None,
    label: options.Label = None,
    label_pattern: options.LabelPattern = None,
    time: options.Time = None,
    event: options.Event = None,
    event_values: options.EventValues = None,
    value: options.Value = None,
    drop_unknown: options.DropUnknown = False,
    group: options.Group = None,
    panel_only: options.PanelOnly = False,
    site: options.Site = None,
    standardise: options.Standardise = None,
    controls: options.Controls = None,
    accept: options.Accept = None,
    blocks: options.Blocks = None,
    classes: options.Classes = None,
    drop_samples: options.DropSamples = None,
    id: options.Id = None,
    samples_in: options.SamplesIn = None,
    sheet: options.Sheet = None,
    samples_sheet: options.SamplesSheet = None,
    columns: options.Columns = None,
    drop: options.Drop = None,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    feature_id: options.FeatureId = None,
    measure: options.Measure = None,
    rank: options.Rank = None,
) -> None:
    """Score a study's model, unchanged, on an outside cohort, and write a report."""
    with plain_messages(context):
        from arise_jax.cli.new_samples import read_new_samples
        from arise_jax.support.errors import import_extra
        from arise_jax.workflows.validation.run import validate_model

        import_extra("matplotlib", "study").use("Agg")
        fitted, data, new = read_new_samples(context.params, need_labels=True)
        result = validate_model(
            fitted,
            y=data.y,
            groups=data.groups,
            standardise=standardise,
            accept=accept,
            out=out,
            overwrite=overwrite,
            notes=data.notes,
            findings=data.findings,
            **new._asdict(),
            **options.origin(context),
        )
        show_table(result.scores.reset_index())
        n_again = int((result.features["effect"] > 0).sum())
        note(f"Of the panel's {len(result.features)} features, {n_again} go the same way as in training.")
        note(f"The report is {out / 'report.html'}.")
