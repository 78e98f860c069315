"""`arise-jax predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from arise_jax.cli import options
from arise_jax.cli.console import note, plain_messages, show_table


def predict(
    context: Context,
    model: Annotated[Path, Argument(help="The model.json of a study.")],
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
    panel_only: Annotated[bool, Option("--panel-only", help="Leave out the study's clinical predictors.")] = False,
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
        from arise_jax.io.models.storage import load_model
        from arise_jax.workflows.study.scoring import score_cohort

        fitted = load_model(model / "model.json" if model.is_dir() else model)
        data = options.read_files(
            context.params,
            need_labels=False,
            features=fitted.required_features,
            zeros_missing=fitted.zeros_missing,
            batch=fitted.batch_name,
            covariates=fitted.covariate_names,
            clinical=[] if panel_only else fitted.clinical_names,
        )
        known = {"batch": data.batch, "covariates": data.covariates, "clinical": data.clinical}
        table = fitted.predict(data.X, **known, times=times or ())
        if gaps := int(data.X[fitted.features].isna().to_numpy().sum()):
            note(f"The study's medians stand in for {gaps} of the panel's values.")
        if data.y is not None:
            for line in score_cohort(
                fitted, fitted.forecast(data.X, **known), data.y, options.outcome_kind(context.params)
            ):
                note(line)
            if options.is_for_classes(context.params):
                table.insert(0, "class", data.y)
        show_table(table.reset_index())
