"""Reference features, the CLR, the prevalence filter, blocks and costs."""

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, load_model, save_model
from tests.data import MARKER_NAMES, MARKERS, planted
from tests.workflows.test_study import study

pytestmark = pytest.mark.filterwarnings("ignore:Some values lie far")
STABLE = [f"g{column}" for column in range(40, 45)]
BLOCKS = np.repeat(["rna", "protein"], 25)


def sequenced(seed=0, shift=1.5, level=9):
    """Counts at very different depths, of which five are stable."""
    X, y = planted(seed, per_class=13, shift=shift)
    rng = np.random.default_rng(seed + 100)
    X[:, 40:45] = 0.05 * X[:, 40:45] + 9 - level
    return pd.DataFrame(rng.poisson(2 ** (level + X + rng.normal(0, 2, (39, 1)).clip(-3, 3))) * 1.0).add_prefix("g"), y


def reloaded(model, folder):
    save_model(model, folder / "model.json")
    return load_model(folder / "model.json")


@pytest.mark.parametrize("reference", [STABLE, "auto"])
def test_with_reference_features_the_model_needs_only_those_and_the_panel(reference, tmp_path):
    result = study(*sequenced(), transform="log-cpm", reference=reference)
    model, (X, y) = reloaded(result.model, tmp_path), sequenced(1)
    assert (set(model.features), model.reference_features) == (MARKER_NAMES, STABLE)
    assert model.required_features == [*model.features, *STABLE]
    table = model.predict(X[model.required_features] * 50)
    pd.testing.assert_frame_equal(table, result.model.predict(X))
    assert np.mean(table["predicted"] == y) > 0.85
    X.loc[0, STABLE[0]], X.loc[1, STABLE] = np.nan, 0
    assert model.predict(X.drop(1)).iloc[0].to_numpy() == pytest.approx(table.iloc[0].to_numpy(), abs=0.05)
    with pytest.raises(InputError, match="Sample 1 has no value for any reference feature"):
        model.predict(X.loc[[1]])


def test_reference_features_are_subtracted_from_logarithms():
    X, y = sequenced()
    logarithms = np.log2(X + 1)
    by_hand = logarithms.sub(logarithms[STABLE].mean(axis=1), axis=0).drop(columns=STABLE)
    found, expected = study(logarithms, y, reference=STABLE).predictions, study(by_hand, y).predictions
    # The two differ by a constant, and so round their knots to other values.
    pd.testing.assert_frame_equal(found, expected, atol=0.02, rtol=0)


def test_the_clr_is_over_the_common_features_and_ignores_depth(tmp_path):
    X, y = sequenced()
    X["g0"] = (900.0 + np.arange(39)) * (y == 1)
    result = study(X, y, transform="clr", min_prevalence=0.5)
    logarithms = np.log2(X.drop(columns="g0"))
    by_hand = study(logarithms.sub(logarithms.mean(axis=1), axis=0), y)
    pd.testing.assert_frame_equal(result.predictions, by_hand.predictions)
    model = reloaded(result.model, tmp_path)
    assert "g0" not in model.required_features
    pd.testing.assert_frame_equal(model.predict(X.div(X.sum(axis=1), axis=0)), result.model.predict(X))
    assert "g0" in study(X, y, transform="log", min_prevalence=0.3).model.features


OPTIONS = [{"transform": "clr", "min_prevalence": 0.3}, {"transform": "log", "reference": "auto"}]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.usefixtures("_estimate_only")
def test_sparse_noise_is_at_chance(options):
    options = options | {"accept": ["depth"]}
    # One study's estimate has a standard deviation of 0.085.
    accuracies = [study(*sequenced(seed, shift=0, level=-1), **options).estimate for seed in range(24)]
    assert np.mean(accuracies) == pytest.approx(1 / 3, abs=0.06)


@pytest.mark.parametrize("options", OPTIONS)
def test_other_held_out_samples_change_no_prediction(options):
    X, y = sequenced(level=1)
    before = study(X, y, **options).predictions
    first, *others = np.flatnonzero(before["fold"] == 1)
    X.iloc[others] = np.random.default_rng(0).integers(1, 9999, (len(others), 50))
    assert study(X, y, **options).predictions.iloc[first].equals(before.iloc[first])


def test_blocks_have_their_own_transforms_and_scores(tmp_path):
    X, y = sequenced()
    X.iloc[:, 25:] = np.random.default_rng(5).normal(size=(39, 25))
    X.iloc[7, 25:] = np.nan
    with pytest.warns(UserWarning, match="block 'protein' is missing for 1 sample: 7"):
        result = study(X, y, blocks=BLOCKS, transform={"rna": "log-cpm"})
    assert set(result.panel["block"]) == {"rna"}
    assert result.by_block.at["rna", "alone"] == study(X.iloc[:, :25], y, transform="log-cpm").estimate
    assert result.by_block.at["rna", "gain_lower"] > 0
    assert result.by_block.at["protein", "alone"] < 0.5
    assert abs(result.by_block.at["protein", "gain"]) < 0.1
    model = reloaded(result.model, tmp_path)
    pd.testing.assert_frame_equal(model.predict(X.iloc[:, :25]), result.model.predict(X))


def priced():
    """The first block has the three markers, at 6 each; the second has slightly noisier copies, at 1."""
    X, y = planted(per_class=13)
    X[:, 30:33] = X[:, MARKERS] + np.random.default_rng(1).normal(scale=0.7, size=(39, 3))
    X = pd.DataFrame(X).add_prefix("g")
    return X, y, pd.Series(np.repeat([6.0, 1.0], 25), X.columns)


@pytest.mark.parametrize(
    ("budget", "opening", "panel", "cost"),
    [(7, 4, {"g30", "g31", "g32"}, 7), (18, 16, MARKER_NAMES, 18)],
)
def test_the_best_panel_within_the_budget(budget, opening, panel, cost):
    X, y, costs = priced()
    costs["protein"] = opening
    result = study(X, y, selector="auto", n_features=3, blocks=BLOCKS, costs=costs, budget=budget)
    assert (set(result.model.features), result.settings["cost"]) == (panel, cost)


def test_every_method_keeps_to_the_budget_in_every_fold():
    X, y, costs = priced()
    result = study(X, y, selector="snr", n_features=5, costs=costs, budget=8, reference=["g49"])
    assert result.settings["cost"] == result.panel["cost"].sum() + 1 <= 8
    assert (result.frequencies * costs).sum() <= 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": ["g400"]}, "names 'g400', which X does not have"),
        ({"reference": "auto", "transform": "clr"}, "cannot go with the CLR"),
        ({"min_prevalence": 10}, "at most 1"),
        ({"blocks": BLOCKS[:9]}, "9 entries, but X has 50"),
        ({"blocks": BLOCKS, "transform": {"dna": "log"}}, "'dna', which is no block"),
        ({"budget": 5}, "go together"),
        ({"costs": {"g0": 1}, "budget": 5}, "nothing for 49 features"),
        ({"costs": [-1] * 50, "budget": 5}, "at least 0"),
        ({"costs": [9] * 50, "budget": 5}, "cheapest feature costs 9"),
        ({"costs": [3] * 50, "budget": 5, "reference": STABLE}, "must be measured cost 15"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        study(*sequenced(), **options)
