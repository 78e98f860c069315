"""What a reviewer asks for."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from arise_jax import ARISESelector, InputError, PairErrorSelector, load_model
from tests.cli.test_study import run
from tests.workflows.test_study import study

N = 120


def clinic(seed, shift, n=N):
    """Age tells the class with an AUC of 0.86, and five features are shifted by it."""
    rng = np.random.default_rng(seed)
    y = (np.arange(n) % 3 == 0).astype(int)
    X = pd.DataFrame(rng.normal(size=(n, 50)) + shift * y[:, None] * (np.arange(50) < 5)).add_prefix("g")
    clinical = pd.DataFrame({"age": 50 + 10 * rng.normal(size=n) + 15 * y, "sex": rng.choice(["f", "m"], n)})
    return X, y, clinical


def auto(X, y, **options):
    return study(X, y, **{"selector": "auto", "n_features": 5} | options)


@pytest.fixture(scope="module")
def full():
    X, y, clinical = clinic(0, 1)
    return auto(X, y, clinical=clinical, subgroup=clinical["sex"], prevalence=0.02, learning_curve=None, repeats=2)


@pytest.mark.xdist_group("evidence")
def test_the_scores_follow_from_the_predictions(full):
    def by_hand(table):
        truth, calls = table["class"], table["predicted"]
        scores = recall_score(truth, calls), recall_score(truth, calls, pos_label=0), roc_auc_score(truth, table["p_1"])
        return [*scores, ((table["p_1"] - truth) ** 2).mean()]

    names, women = ["sensitivity", "specificity", "auc", "brier"], np.tile(clinic(0, 1)[2]["sex"] == "f", 2)
    for scores, table in [(full.scores, full.predictions), (full.by_subgroup.loc["f"], full.predictions[women])]:
        expected = np.mean([by_hand(one) for _, one in table.groupby("repeat")], axis=0)
        assert scores.loc[names, "estimate"].tolist() == pytest.approx(expected)
        assert ((scores["lower"] < scores["estimate"]) & (scores["estimate"] < scores["upper"])).all()
    assert (full.metric, full.estimate, *full.interval) == ("balanced_accuracy", *full.scores.iloc[0])

    found, cleared = full.scores["estimate"][names[:2]]
    assert full.scores.at["ppv", "estimate"] == pytest.approx(2 * found / (2 * found + 98 * (1 - cleared)))
    assert full.scores.at["npv", "estimate"] == pytest.approx(98 * cleared / (98 * cleared + 2 * (1 - found)))
    # A risk of 2% there is the study's prior here, which is where the calls change.
    assert full.decision_curve.loc[0.02].tolist() == pytest.approx([0.02 * (found + cleared - 1), 0, 0], abs=5e-4)
    assert full.learning_curve.index.tolist() == pytest.approx([40, 60, 80], abs=2)
    assert full.learning_curve.iloc[-1].tolist() == full.scores.iloc[0].tolist()
    assert full.learning_curve["estimate"].iloc[0] < full.estimate


@pytest.mark.xdist_group("evidence")
def test_a_real_panel_adds_to_the_clinic_and_the_model_uses_both(full):
    assert full.added_value.index.tolist() == ["clinical", "panel", "both", "gain"]
    assert full.added_value.at["gain", "estimate"] > 0.03
    X, y, clinical = clinic(1, 1, n=900)
    alone, both = (roc_auc_score(y, full.model.predict(X, clinical=given)["p_1"]) for given in (None, clinical))
    assert both > alone + 0.015 > 0.9
    with pytest.raises(InputError, match="uses 'sex'"):
        full.model.predict(X, clinical=clinical[["age"]])


@pytest.mark.parametrize("classifier", ["discriminant", "logistic"])
def test_a_useless_panel_adds_nothing_and_is_called_false(classifier):
    results = [auto(*clinic(seed, 0)[:2], clinical=clinic(seed, 0)[2], classifier=classifier) for seed in range(5)]
    means = pd.concat([one.added_value["estimate"] for one in results], axis=1).mean(axis=1)
    assert means["clinical"] > 0.8
    assert means["gain"] == pytest.approx(0, abs=0.015)
    assert np.mean([one.expected_false for one in results]) > 4.2
    assert not any("".join(one.panel["stand_ins"]) for one in results)


def test_real_markers_are_told_from_false_ones_and_stand_ins_carry_the_signal():
    X, y, _ = clinic(0, 1.5)
    noise = np.random.default_rng(1).normal(size=N)
    X["twin"] = -X["g0"] + 0.6 * noise
    # As closely correlated, but only with what is noise in the marker.
    X["bystander"] = X["g1"] - 1.5 * y + 0.1 * noise
    panel = auto(X, y, n_features=10, selector=PairErrorSelector(include=["g0"], exclude=[49])).panel.set_index(
        "feature"
    )
    is_real = panel.index.isin(["g0", "g1", "g2", "g3", "g4", "twin"])
    assert panel["chance_false"][is_real].max() < 0.05
    assert panel["chance_false"][~is_real].mean() > 0.7
    selector = PairErrorSelector(2, include=["g0", "g1"]).fit(X, y)
    assert "bystander" in selector.stand_ins(X)["stand_in"].tolist()
    assert selector.stand_ins(X, 1, y=y)["stand_in"].iloc[0] == "twin"
    assert set(selector.stand_ins(X, 9, y=y)["stand_in"]) <= {"twin", "g2", "g3", "g4"}


def test_the_threshold_reaches_the_specificity_asked_for():
    (X, y, _), (new, truth, _) = clinic(0, 0.7), clinic(1, 0.7, n=900)
    usual, strict = (auto(X, y, specificity=aim).model.predict(new)["predicted"] for aim in (None, 0.95))
    assert recall_score(truth, usual, pos_label=0) < 0.85 < 0.9 < recall_score(truth, strict, pos_label=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clinical": pd.DataFrame({"stage": np.where(np.arange(N) % 3, "none", "II")})}, "'stage' gives the class"),
        ({"clinical": pd.DataFrame({"copy": np.arange(N) % 3 * 1.0})}, "'copy' gives the class"),
        ({"clinical": pd.DataFrame({"crp": np.full(N, np.nan)})}, "'crp' is empty"),
        ({"clinical": pd.DataFrame({"name": np.arange(N).astype(str)})}, "as an ID"),
        ({"subgroup": [""] * N}, "subgroup is missing"),
        ({"subgroup": ["f"] * N}, "nothing to compare"),
        ({"subgroup": pd.Categorical(["f", "m"] * (N // 2), ["f", "m", "x"])}, "'x' has no samples"),
        ({"subgroup": np.arange(N) % 3}, "No subgroup has samples of every class"),
        ({"specificity": 95}, "between 0 and 1"),
        ({"sensitivity": 1}, "between 0 and 1"),
        ({"prevalence": 0}, "between 0 and 1"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        auto(*clinic(0, 1)[:2], **options)


def test_from_the_command_line(tmp_path):
    X, y, clinical = clinic(0, 1)
    table = tmp_path / "table.csv"
    X.join(clinical.replace("f", "<f>")).assign(ill=y).to_csv(table)
    options = "--method auto -k 5 --clinical age --subgroup sex --specificity 0.9 --prevalence 0.1 --permutations 2"
    result = run(
        "study", table, "--label", "ill", *options.split(), "--repeats", 1, "--no-compare", "--out", tmp_path / "out"
    )
    assert result.exit_code == 0, result.output
    assert "to the clinical AUC" in result.stderr
    for name in ("scores", "added_value", "by_subgroup", "decision_curve", "learning_curve"):
        assert len(pd.read_csv(tmp_path / f"out/{name}.tsv", sep="\t"))
    page = (tmp_path / "out/report.html").read_text("utf-8")
    for phrase in (
        "adds to age",
        "&lt;f&gt;",
        "specificity of 0.9",
        "prevalence of 10%",
        "Would more samples",
        "acting on",
    ):
        assert phrase in page

    model = load_model(tmp_path / "out/model.json")
    for flags, given in [([], clinical), (["--panel-only"], None)]:
        printed = pd.read_csv(io.StringIO(run("predict", tmp_path / "out", table, *flags).stdout), sep="\t")
        assert printed["p_1"].tolist() == pytest.approx(model.predict(X, clinical=given)["p_1"].tolist())


@pytest.mark.filterwarnings("ignore:Most features are higher")
def test_the_report_says_when_a_baseline_wins(tmp_path):
    """A weak signal in every feature is beyond any panel of two."""
    y = np.arange(N) % 2
    X = np.random.default_rng(0).normal(size=(N, 50)) + 0.6 * y[:, None]
    result = study(X, y, selector=ARISESelector(2, "balanced"), compare=True, out=tmp_path)
    assert result.differences.at["Elastic net, all features", "upper"] < 0
    assert result.differences.at["Lasso", "lower"] < 0 < result.differences.at["Lasso", "upper"]
    assert '<p class="warning">Elastic net, all features did better' in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("values", [lambda X: X, lambda X: np.maximum(0, np.round(X - 0.5))])
@pytest.mark.usefixtures("_estimate_only")
def test_the_baselines_are_at_chance_on_noise_and_keep_the_constraints(values):
    means = []
    for seed in range(6):
        X, y, _ = clinic(seed, 0)
        X = values(X).assign(g9=y)
        result = study(X, y, selector=ARISESelector(5, "balanced", exclude=["g9"]), compare=True, folds=2)
        means.append(result.comparison["balanced_accuracy"])
    assert np.mean(means, axis=0) == pytest.approx(0.5, abs=0.06)
