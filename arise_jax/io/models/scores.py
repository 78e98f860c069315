"""A predictor of survival or a quantity, to and from its stored form."""

from typing import Any

from arise_jax.data.preparation.terms import Term
from arise_jax.io.models.formats import StoredClinicalRegressions, StoredScoreModel
from arise_jax.io.models.preprocessing import StoredTerm
from arise_jax.model.score import ClinicalRegressions, ScorePredictor


def stored_score(predictor: ScorePredictor, panel: dict[str, Any]) -> StoredScoreModel:
    """`panel` holds the fields of a `StoredPanel`."""
    clinical = None
    if predictor.clinical is not None:
        terms, alone, with_panel = predictor.clinical
        stored_terms = [StoredTerm(**term._asdict()) for term in terms]
        clinical = StoredClinicalRegressions(terms=stored_terms, alone=alone, with_panel=with_panel)
    own = {"score": predictor.score, "calibration": predictor.calibration, "clinical": clinical}
    return StoredScoreModel.model_validate(panel | own)


def score_predictor(stored: StoredScoreModel) -> ScorePredictor:
    clinical = None
    if stored.clinical is not None:
        terms = [Term(**term.model_dump()) for term in stored.clinical.terms]
        clinical = ClinicalRegressions(terms, stored.clinical.alone, stored.clinical.with_panel)
    return ScorePredictor(stored.score, stored.calibration, clinical)
