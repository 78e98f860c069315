"""`arise-jax predict`."""

from typing import Annotated

from typer import Context, Option

from arise_jax.cli import options
from arise_jax.cli.console import note, plain_messages, show_table


def predict(
    context: Context,
    model: options.ModelFile,
    matrix: options.MatrixFile,
    *,
    outcome: options.OutcomeOptions,
    times: Annotated[
        list[float] | None, Option("--at", metavar="TIME", help="Give survival at this time too. Repeatable.")
    ] = None,
    use: options.ModelOptions,
    files: options.FileOptions,
) -> None:
    """Predict new samples with a study's model. With their outcome, also score them.

    Features are matched by name. A batch, covariate or clinical predictor of the study needs a column of its name.
    """
    with plain_messages(context):
        import numpy as np

        from arise_jax.cli.inputs import read_new_samples
        from arise_jax.data.outcomes import outcome_for
        from arise_jax.io.models.storage import load_model
        from arise_jax.model.assessment import assess
        from arise_jax.support.cautions import announce
        from arise_jax.support.findings import accepted_codes
        from arise_jax.workflows.validation import score_lines

        accepted = accepted_codes(use.accept)
        fitted = load_model(model)
        data, new = read_new_samples(fitted, matrix, outcome, files, use)
        found = assess(fitted, new, use.standardise, times or ())
        table, has_call, findings = found.for_user(accepted)
        announce(findings)
        if data.y is not None:
            truth, called = outcome_for(fitted, data.y, data.X), np.flatnonzero(has_call)
            if not has_call.all():
                note(f"Only {len(called)} of the {len(truth)} samples have a call. `validate` scores them all.")
            if has_call.any():
                for line in score_lines(truth, found, called):
                    note(line)
            for name, column in reversed(truth.columns.items()):
                table.insert(0, name, column)
        show_table(table.reset_index())
