"""`arise-jax predict`."""

from typing import Annotated

from typer import Context, Option

from arise_jax.cli import options
from arise_jax.cli.console import note, plain_messages, show_table


def predict(
    context: Context,
    model: options.Model,
    matrix: options.Matrix,
    samples: options.Samples = None,
    label: options.Label = None,
    label_pattern: options.LabelPattern = None,
    time: options.Time = None,
    event: options.Event = None,
    event_values: options.EventValues = None,
    value: options.Value = None,
    drop_unknown: options.DropUnknown = False,
    times: Annotated[
        list[float] | None, Option("--at", metavar="TIME", help="Give survival at this time too. Repeatable.")
    ] = None,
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
    """Predict new samples with a study's model. With their outcome, also score them.

    Features are matched by name. A batch, covariate or clinical predictor of the study needs a column of its name.
    """
    with plain_messages(context):
        import numpy as np

        from arise_jax.cli.new_samples import read_new_samples
        from arise_jax.model.assessment import assess
        from arise_jax.support.cautions import announce
        from arise_jax.support.findings import accepted_codes
        from arise_jax.workflows.validation.run import frozen_repeat, outcome_for
        from arise_jax.workflows.validation.summary import score_lines

        accepted = accepted_codes(accept)
        fitted, data, new = read_new_samples(context.params, need_labels=False)
        found = assess(fitted, new, standardise, times or ())
        table, has_call, findings = found.for_user(accepted)
        announce(findings)
        if data.y is not None:
            truth, called = outcome_for(fitted, data.y, data.X), np.flatnonzero(has_call)
            if not has_call.all():
                note(f"Only {len(called)} of the {len(truth)} samples have a call. `validate` scores them all.")
            if has_call.any():
                for line in score_lines(truth.take(called), frozen_repeat(found, called)):
                    note(line)
            for name, column in reversed(truth.columns.items()):
                table.insert(0, name, column)
        show_table(table.reset_index())
