"""`arise-jax validate`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from arise_jax.cli import options
from arise_jax.cli.console import note, plain_messages, show_table


def validate(
    context: Context,
    model: options.ModelFile,
    matrix: options.MatrixFile,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the report and the tables go.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a validation that is already in FOLDER.")] = False,
    *,
    outcome: options.OutcomeOptions,
    group: options.Group = None,
    use: options.ModelOptions,
    files: options.FileOptions,
) -> None:
    """Score a study's model, unchanged, on an outside cohort, and write a report."""
    with plain_messages(context):
        from arise_jax.cli.inputs import read_new_samples, require_outcome
        from arise_jax.io.models.storage import load_model
        from arise_jax.support.errors import import_extra
        from arise_jax.workflows.validation import validate_model

        import_extra("matplotlib", "study").use("Agg")
        fitted = load_model(model)
        require_outcome(outcome)
        data, new = read_new_samples(fitted, matrix, outcome, files, use, group)
        result = validate_model(
            fitted,
            y=data.y,
            groups=data.groups,
            standardise=use.standardise,
            accept=use.accept,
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
