"""`arise-jax calibrate`, which moves a model to a new site or assay."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from arise_jax.cli import options
from arise_jax.cli.console import note, show_table
from arise_jax.cli.options import Text, Texts, many, one


@dataclass(frozen=True)
class CalibrationOptions:
    """What the user may say of the new assay and its samples."""

    ct: Annotated[bool, Option("--ct", help="The values are Ct or delta Ct, where lower means more.")] = False
    reference: Annotated[Texts, many("NAME", "A reference feature of the new assay.")] = None
    transform: Annotated[Text, one("NAME", "none, log, log-cpm or clr. By default the values decide.")] = None
    group: Annotated[Text, one("NAME", "The column of patients, each of whom then counts once.")] = None
    accept: options.Accept = None
    blocks: options.Blocks = None


def calibrate(
    context: Context,
    model: options.ModelFile,
    matrix: options.MatrixFile,
    out: Annotated[Path, one("FOLDER", "Where the new model, its report and its workbook go.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a calibration that is already in FOLDER.")] = False,
    *,
    outcome: options.OutcomeOptions,
    new: CalibrationOptions,
    files: options.FileOptions,
) -> None:
    """Move a model to a new site or assay, with a few samples of known outcome.

    Five samples of each class are enough, or five controls. They need the panel and its reference features, and any
    covariates of the study. `predict` and `validate` then take FOLDER.
    """
    from arise_jax.cli.inputs import read_known_samples, require_outcome
    from arise_jax.io.exports import export_note
    from arise_jax.support.messages import import_extra
    from arise_jax.workflows.calibration.output import marker_table
    from arise_jax.workflows.calibration.run import calibrate_model

    import_extra("matplotlib", "study").use("Agg")
    require_outcome(outcome)
    fitted, data = read_known_samples(model, matrix, outcome, files, new)
    calibrated = calibrate_model(
        fitted,
        data.X,
        data.y,
        ct=new.ct,
        reference=new.reference,
        transform=new.transform,
        zeros_missing=files.zeros_missing or None,
        groups=data.groups,
        covariates=data.covariates,
        accept=new.accept,
        out=out,
        overwrite=overwrite,
        notes=data.notes,
        findings=data.findings,
        **options.origin(context),
    )
    assert calibrated.calibration is not None
    show_table(marker_table(calibrated))
    note(calibrated.calibration.describe().sentences, export_note(calibrated))
    note(f"The report is {out / 'report.html'}.")
