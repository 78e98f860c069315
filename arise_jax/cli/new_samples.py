"""What `predict` and `validate` both read: a model, and the samples that it is to be used on."""

from collections.abc import Mapping
from typing import Any

from arise_jax.cli import options
from arise_jax.cli.console import note
from arise_jax.io.models.storage import load_model
from arise_jax.io.reading import SampleData
from arise_jax.io.settings import matching, names_of, require_matches
from arise_jax.model.new_samples import NewSamples
from arise_jax.model.panel import PanelModel
from arise_jax.support.errors import InputError
from arise_jax.support.wording import counted


def read_new_samples(given: Mapping[str, Any], *, need_labels: bool) -> tuple[PanelModel, SampleData, NewSamples]:
    model = load_model(given["model"])
    data, _ = options.read_files(
        given,
        need_labels=need_labels,
        features=model.required_features,
        zeros_missing=model.zeros_missing,
        batch=model.batch_name,
        covariates=model.covariate_names,
        clinical=[] if given["panel_only"] else model.clinical_names,
    )
    if data.y is not None and options.outcome_kind(given) != model.outcome:
        flags = {"classes": "--label", "survival": "--time and --event", "continuous": "--value"}
        raise InputError(
            f"The model's outcome is {model.outcome}, so name the new samples' with {flags[model.outcome]}."
        )
    names, patterns = data.X.index.tolist(), names_of(given["controls"])
    require_matches(names, patterns, "controls")
    controls = matching(names, patterns) if patterns else None
    n_gaps = int(data.X.filter(model.features).isna().to_numpy().sum())
    if n_gaps:
        note(f"The study's medians stand in for {n_gaps} of the panel's values.")
    if model.sites is not None and controls is not None:
        note(f"The samples are standardised on their {counted(int(controls.sum()), 'control')}.")
    elif model.sites is not None and given["standardise"]:
        note("The samples of each site are standardised together. That assumes a mix of outcomes like the study's.")
    return model, data, NewSamples(data.X, data.batch, data.covariates, data.clinical, data.sites, controls)
