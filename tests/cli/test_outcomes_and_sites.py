import io

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, load_model
from arise_jax.io.reading import read_costs
from tests.cli.test_study import run
from tests.data import MARKER_NAMES, graded
from tests.workflows.test_sites import SITES, collection, site

pytestmark = pytest.mark.usefixtures("_one_figure")
QUICK = ["-k", 3, "--folds", 3, "--repeats", 1, "--no-compare", "--no-learning-curve"]


def succeeded(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), sep="\t"), result.stderr


def saved(table, file):
    table.rename(index="s{}".format).to_csv(file, index_label="id")
    return file


@pytest.mark.parametrize("kind", ["continuous", "survival"])
def test_select_study_predict_and_validate(kind, tmp_path):
    def file(seed):
        X, y = graded(kind, seed)
        known = (
            {"level": y} if kind == "continuous" else {"months": y.months, "status": np.where(y.dead, "dead", "alive")}
        )
        return saved(X.assign(**known), tmp_path / f"{seed}.csv")

    outcome = ["--value", "level"] if kind == "continuous" else ["--time", "months", "--event", "status"]
    assert set(succeeded("select", file(0), *outcome, "-k", 3)[0]["feature"]) == MARKER_NAMES
    assert "needs classes" in run("select", file(0), *outcome, "--method", "arise").stderr
    _, notes = succeeded("study", file(0), *outcome, *QUICK, "--out", tmp_path / "study")
    assert ("Spearman's ρ 0." if kind == "continuous" else "Harrell's C 0.") in notes
    table, notes = succeeded("predict", tmp_path / "study", file(1), *outcome, *["--at", 12] * (kind == "survival"))
    assert {"value", "predicted", "upper"} < set(table) or {"event", "risk_score", "survival_at_12"} < set(table)
    scores, _ = succeeded("validate", tmp_path / "study", file(1), *outcome, "--out", tmp_path / "check")
    assert f"{scores['estimate'].iloc[0]:.3f} (95% interval" in notes
    assert (tmp_path / "check/report.html").exists()
    assert "name the new samples' with" in run("predict", tmp_path / "study", file(1), "--label", "g0").stderr

    in_days = pd.read_csv(file(1), index_col=0)
    in_days[outcome[1]] *= 30
    new = tmp_path / "study", saved(in_days, tmp_path / "days.csv"), *outcome
    assert "in other units" in run("validate", *new, "--out", tmp_path / "days").stderr
    assert not (tmp_path / "days").exists()
    _, notes = succeeded("predict", *new)
    assert "are not scored" in notes
    assert "95% interval" not in notes


def test_sites_blocks_and_costs(tmp_path):
    def files(name, X, **known):
        first = saved(X.iloc[:, :10].assign(**known), tmp_path / f"{name}.csv")
        X.iloc[:0:-1, 10:].rename(index="s{}".format).T.to_csv(tmp_path / f"{name}_more.tsv", sep="\t")
        return first, "--block", f"more={tmp_path / f'{name}_more.tsv'}", "--label", "status"

    X, y = collection()
    names = [*X.columns[:10], *X.add_prefix("more:").columns[10:], "more"]
    pd.Series(1.5, names, name="Price").to_csv(tmp_path / "costs.csv", sep=";", decimal=",", index_label="Name")
    options = ["--method", "auto", "--site", "hospital", "--no-compare"]
    options += ["--costs", tmp_path / "costs.csv", "--budget", 6]
    panel, notes = succeeded("study", *files("rna", X, status=y, hospital=SITES), *options, "--out", tmp_path / "study")
    assert panel.set_index("feature")["block"].to_dict() == {"g3": "rna", "more:g11": "more", "more:g17": "more"}
    for said in [
        "block 'more' lacks 's0'",
        "A new site needs calibrating",
        "costs 6 of the budget's 6",
        "left out in turn: north",
    ]:
        assert said in notes
    assert load_model(tmp_path / "study/model.json").standardises_sites

    X, y = site(77, n=40)
    new = [tmp_path / "study", *files("new", X, status=y)]
    scores, notes = succeeded("validate", *new, "--standardise", "--out", tmp_path / "check")
    assert scores["estimate"].iloc[0] > 0.85
    assert "standardised together" in notes
    assert "on their 10 controls" in succeeded("predict", *new, "--control", "s3?")[1]

    new = [tmp_path / "study", *files("larger", 1000 * X, status=y)]
    table, notes = succeeded("predict", *new, "--no-standardise")
    assert table["predicted"].isna().all()
    assert "no call, unless you give --accept off-scale" in notes
    assert succeeded("predict", *new, "--no-standardise", "--accept", "off-scale")[0]["predicted"].notna().all()
    X, y = collection()
    table, _ = succeeded(
        "predict", tmp_path / "study", *files("old", X, status=y, hospital=SITES), "--site", "hospital"
    )
    assert (table["predicted"] == y).mean() > 0.9


@pytest.mark.parametrize(
    "text",
    [
        "name,cost\na,1.5\nb,20\n",
        "a\t1.5\nb\t20\n",
        "Price;Gene;Note\n1,5;a;x\n\n20;b;y\n",
        "Our prices\n\nid,EUR\na,1.5\nb,20\n",
    ],
)
def test_a_file_of_costs(text, tmp_path):
    (tmp_path / "costs.csv").write_text(text)
    assert read_costs(tmp_path / "costs.csv").to_dict() == {"a": 1.5, "b": 20}


@pytest.mark.parametrize(
    ("text", "message"), [("name,cost\na,$5\nb,2\n", "'.5' on line 2"), ("n,x,y\na,1,2\nb,2,3\n", "'cost'")]
)
def test_an_unclear_file_of_costs(text, message, tmp_path):
    (tmp_path / "costs.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_costs(tmp_path / "costs.csv")
