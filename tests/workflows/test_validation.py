"""A frozen model on new samples: its scores there, and the guards on their values."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, roc_auc_score

from arise_jax import InputError, load_model, validate_model
from tests.data import MARKERS, graded
from tests.released.cases import counts
from tests.released.test_released import HERE
from tests.workflows.test_study import study

pytestmark = pytest.mark.xdist_group("validation")


def cohort(seed, n=39):
    rng, ill = np.random.default_rng(seed), np.arange(n) % 3 == 0
    X = 9 + rng.normal(size=(n, 50))
    X[:, MARKERS] += 1.8 * np.outer(ill, [1, -1, 1])
    return pd.DataFrame(X).add_prefix("g"), np.where(ill, "ill", "well")


@pytest.fixture(scope="module")
def model():
    return study(*cohort(0)).model


def test_the_scores_and_each_features_shift_and_direction(model):
    X, y = cohort(1, 300)
    X["g17"] = 2 * X["g17"].mean() - X["g17"] + 1
    result, table = validate_model(model, X, y), model.predict(X)
    assert result.scores.loc[["balanced_accuracy", "auc", "brier"], "estimate"].tolist() == pytest.approx(
        [
            balanced_accuracy_score(y, table["predicted"]),
            roc_auc_score(y == "ill", table["p_ill"]),
            brier_score_loss(y == "ill", table["p_ill"]),
        ]
    )
    features = result.features.loc[["g3", "g11", "g17"]]
    assert features["direction"].tolist() == [
        f"higher in {a} than in {b}" for a, b in [("ill", "well"), ("well", "ill"), ("ill", "well")]
    ]
    assert np.sign(features["effect"]).tolist() == [1, 1, -1]
    assert features["shift"].tolist() == pytest.approx([0, 0, 0.75], abs=0.3)
    assert result.warnings == []
    as_pairs = validate_model(model, pd.concat([X, X]), np.tile(y, 2), groups=np.tile(range(300), 2))
    assert as_pairs.interval == pytest.approx(result.interval)


def test_training_samples_are_recognised_by_their_values(model):
    (old, old_y), (new, new_y) = cohort(0), cohort(1)
    X = pd.concat([new, old.head(4).astype(np.float32)], ignore_index=True)
    with pytest.warns(UserWarning, match="4 samples of 43 had the same values in the training set: 39, 40"):
        result = validate_model(model, X, np.append(new_y, old_y[:4]))
    [finding] = result.findings.itertuples()
    assert (finding.code, finding.action, finding.samples) == ("training-samples", "doubted", ["39", "40", "41", "42"])
    assert result.warnings == [finding.message]


def test_tied_values_are_not_taken_for_training_samples():
    (X, y), (new, new_y) = cohort(0), cohort(1)
    with pytest.warns(UserWarning, match="cannot recognise its training samples"):
        assert validate_model(study(X.round(), y).model, new.round(), new_y).settings["n_in_training"] is None


CHANGES = {
    "counts": lambda X: 2**X,
    "larger": lambda X: 1000 * X,
    "smaller": lambda X: X / 1000,
    "shifted": lambda X: X + 3,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_batch_on_another_scale_is_marked(model, change):
    with pytest.warns(UserWarning, match="39 samples lie off the training scale"):
        assert (model.predict(change(cohort(1)[0]))["warning"] == "off the training scale").all()


def test_single_samples_are_marked(model):
    X, _ = cohort(1)
    X.iloc[4] = 2 ** X.iloc[4]
    X.loc[6, model.features[:2]] = np.nan
    with pytest.warns(UserWarning, match="off the training scale|Much of the panel is missing in 1 sample: 6"):
        warning = model.predict(X)["warning"]
    assert warning[warning != ""].to_dict() == {4: "off the training scale", 6: "much of the panel missing"}


@pytest.mark.filterwarnings("ignore:Some values lie far", "ignore:The values look like raw counts")
@pytest.mark.parametrize("form", [lambda X: X, lambda X: 3**X, lambda X: np.maximum(0, np.round(X - 9.5))])
def test_samples_like_the_training_set_are_not_marked(form):
    (X, y), (new, new_y) = cohort(0), cohort(1, 600)
    model = study(form(X), y).model
    for batch in (new, new[new_y == "ill"], new[new_y == "well"].head(10)):
        assert "warning" not in model.predict(form(batch))


@pytest.mark.parametrize("name", ["format_1_logistic_2_classes_sklearn_1.10", "format_2_logistic_adjusted_2_classes"])
def test_an_old_model_gets_the_guard_and_a_validation(name):
    model, (X, y, nuisance) = load_model(HERE / "models" / name / "model.json"), counts(1)
    with pytest.warns(UserWarning, match="off the training scale"):
        model.predict(np.log2(X), **nuisance)
    with pytest.warns(UserWarning, match="cannot recognise"):
        assert validate_model(model, X, y, **nuisance).features["effect"].iloc[0] > 0.5


def test_bad_input(model):
    X, y = cohort(1)
    for arguments, options, message in [
        ((X, np.char.upper(y)), {}, "knows the classes 'ill', 'well', but not 'ILL'"),
        ((X, ["ill"] * 39), {}, "differ in their outcome"),
        ((X, graded("survival")[1]), {}, "outcome is classes"),
        ((X, y), {"standardise": True}, "whose study had sites"),
    ]:
        with pytest.raises(InputError, match=message):
            validate_model(model, *arguments, **options)
