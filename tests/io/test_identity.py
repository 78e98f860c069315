"""A model finds its own features among repeated names and other Ensembl versions, or says that it cannot know."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arise_jax import calibrate_model, load_model, read_data, run_study, save_model, validate_model
from arise_jax.support.findings import FindingWarning
from arise_jax.support.messages import InputError

pytestmark = pytest.mark.filterwarnings(
    "ignore::arise_jax.support.findings.FindingWarning", "ignore:This model cannot recognise its training samples"
)

SAMPLES = [f"S{number}" for number in range(40)]
Y = pd.Series(["a", "b"] * 20, SAMPLES)
GENES = {"p0": "A", "p1": "B", "p2": "A", "p3": "C", "p4": "D", "p5": "E"}
MORE = {"p6": "A", "p7": "B"}
VALUES = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (40, 8)).round(3), SAMPLES, [*GENES, *MORE])
VALUES.loc[Y == "b", ["p0", "p1"]] += 3
ENSEMBL = ["ENSG00000000001", "ENSG00000000002"]


def written(folder, probes, layout="columns", ids=True):
    """A file with these probes, in this order."""
    values, symbols = VALUES[list(probes)], [(GENES | MORE)[probe] for probe in probes]
    about = pd.DataFrame({"symbol": symbols, "probe": list(probes) if ids else range(1, len(probes) + 1)}, list(probes))
    path = folder / "matrix.csv"
    if layout == "columns":
        about.join(values.T).to_csv(path, index=False)
    elif layout == "long":
        table = values.melt(var_name="probe", ignore_index=False).join(about["symbol"], on="probe")
        table[["symbol", "probe", "value"]].to_csv(path, index_label="sample")
    elif layout == "olink":
        rows = [["Assay", *symbols], ["OlinkID", *(f"OID1{probe}" for probe in probes)], *values.itertuples()]
        pd.DataFrame(map(list, rows)).to_csv(path, index=False, header=False)
    else:
        path, var = folder / "matrix.h5ad", about[["probe"]].set_axis(pd.Index(symbols, dtype=object)).astype(object)
        obs = pd.DataFrame(index=pd.Index(SAMPLES, dtype=object))
        with pytest.warns(UserWarning, match="not unique"):
            pytest.importorskip("anndata").AnnData(values.to_numpy(), obs, var).write_h5ad(path)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    X = read_data(written(folder, GENES), samples_in="columns").X
    save_model(
        run_study(X, Y, selector="auto", n_features=2, folds=2, repeats=1, compare=False).model, folder / "m.json"
    )
    return load_model(folder / "m.json")


@pytest.fixture(scope="module")
def expected(model):
    return model.predict(VALUES.rename(columns={"p0": "A [p0]", "p1": "B"}))


def renamed(model, first, second, **changes):
    """The model with other names for the features of the probes p0 and p1."""
    new = {"A [p0]": first, "B": second}
    names = {key: [new[name] for name in getattr(model, key)] for key in ("features", "required_features")}
    return replace(model, **names, **{"feature_ids": {}} | changes)


@pytest.mark.parametrize("layout", ["columns", "long"])
@pytest.mark.parametrize("asks", [True, False])
@pytest.mark.parametrize("probes", ["543210", "3104", "76210"], ids=["reversed", "one repeat", "more repeats"])
def test_a_model_reads_its_own_probes(model, expected, tmp_path, layout, asks, probes):
    path = written(tmp_path, [f"p{number}" for number in probes], layout)
    options = {"features": model.required_features} if asks else {"samples_in": "columns"} if layout != "long" else {}
    assert model.predict(read_data(path, **options).X).equals(expected)


@pytest.mark.parametrize(("layout", "name"), [("olink", "A [OID1p0]"), ("anndata", "A [p0]"), ("long", "A [p0]")])
def test_repeats_are_named_by_their_ids_in_any_order(tmp_path, layout, name):
    for probes in (list(GENES), list(GENES)[::-1]):
        assert read_data(written(tmp_path, probes, layout)).X[name].tolist() == pytest.approx(VALUES["p0"].tolist())


@pytest.mark.parametrize(("column", "expected"), [("Peptides", "A (1)"), ("id", "A (1)"), ("Entrez", "A [17]")])
def test_numbers_are_ids_only_if_another_file_would_have_the_same(saved, column, expected):
    X = read_data(saved(f"gene,{column},S1,S2\nA,17,1,2\nB,5,3,1\nA,9,2,7\n"), samples_in="columns").X
    assert X.columns[0] == expected


def test_one_of_the_repeats_can_be_dropped(tmp_path):
    X = read_data(written(tmp_path, GENES), samples_in="columns", drop=["A [p2]"]).X
    assert X.columns.tolist() == list("ABCDE")
    assert np.allclose(X["A"], VALUES["p0"])


@pytest.mark.parametrize(("probes", "ids"), [(["p2", "p1"], True), (["p0", "p1"], False), (list(GENES), False)])
def test_a_namesake_is_not_taken_for_the_feature(model, tmp_path, probes, ids):
    X = read_data(written(tmp_path, probes, ids=ids), features=model.required_features).X
    with pytest.raises(InputError, match=r"needs 'A \[p0\]', and cannot know"):
        model.predict(X)


def test_another_probe_under_a_unique_name_is_doubted(model, tmp_path):
    plain = renamed(model, "A", "B", feature_ids={"A": ["p0"], "B": ["p1"]})
    with pytest.warns(FindingWarning, match="'A' was 'p0' in the study, and is 'p2' here"):
        plain.predict(read_data(written(tmp_path, ["p2", "p1"]), features=["A", "B"]).X)


@pytest.mark.parametrize("ids", [True, False])
def test_the_order_is_used_only_if_accepted_or_by_an_old_model(model, expected, tmp_path, ids):
    numbered = renamed(model, "A (2)", "B")
    X = read_data(written(tmp_path, ["p2", "p1", "p0"], ids=ids), samples_in="columns").X
    for use in (numbered.predict, lambda X: validate_model(numbered, X, Y), lambda X: calibrate_model(numbered, X, Y)):
        with pytest.raises(InputError, match=r"cannot know which .* 'A \(2\)'.*repeated-names"):
            use(X)
    assert numbered.predict(X, accept="repeated-names")["score"].equals(expected["score"])
    assert numbered.predict(VALUES.rename(columns={"p0": "A (2)", "p1": "B"})).equals(expected)
    with pytest.warns(FindingWarning, match="takes them in order"):
        assert replace(numbered, feature_ids=None).predict(X).equals(expected)


@pytest.mark.parametrize(("then", "now"), [(".4", ".12"), (".4", ""), ("", ".5_2")])
def test_ensembl_versions_may_differ(model, expected, tmp_path, then, now):
    versioned = renamed(model, *(name + then for name in ENSEMBL))
    X = VALUES.rename(columns={"p0": ENSEMBL[0] + now, "p1": ENSEMBL[1] + now, "p2": f"{ENSEMBL[0]}{now}_PAR_Y"})
    with pytest.warns(FindingWarning, match="Ensembl versions of 2 features"):
        assert versioned.predict(X).equals(expected)
    X.T.to_csv(tmp_path / "new.csv")
    data = read_data(tmp_path / "new.csv", features=versioned.required_features)
    assert [finding.code for finding in data.findings] == ["ensembl-versions"]
    assert versioned.predict(data.X).equals(expected)


def test_validation_and_calibration_match_other_versions(model):
    versioned = renamed(model, *(f"{name}.4" for name in ENSEMBL))
    X = VALUES.rename(columns={"p0": f"{ENSEMBL[0]}.5", "p1": ENSEMBL[1]})
    assert "ensembl-versions" in validate_model(versioned, X, Y).findings["code"].tolist()
    assert (calibrate_model(versioned, X, Y).predict(X)["predicted"] == Y).mean() > 0.9


def test_two_other_versions_of_a_gene_are_not_chosen_between(model):
    X = VALUES.rename(columns={"p0": f"{ENSEMBL[0]}.5", "p2": f"{ENSEMBL[0]}.6", "p1": "B"})
    with pytest.raises(InputError, match="cannot know"):
        renamed(model, f"{ENSEMBL[0]}.4", "B").predict(X)


def test_the_copy_on_y_is_known_without_its_mark_and_may_be_lacking(model, expected, saved):
    X = read_data(saved(f"gene,S1,S2\n{ENSEMBL[0]},0,0\n{ENSEMBL[0]},3,4\n"), samples_in="columns").X
    assert X.to_dict("list") == {f"{ENSEMBL[0]}_PAR_Y": [0, 0], ENSEMBL[0]: [3, 4]}
    with_copy = replace(model, required_features=[*model.required_features, f"{ENSEMBL[0]}.4_PAR_Y"])
    with pytest.warns(FindingWarning, match="count as 0"):
        assert with_copy.predict(VALUES.rename(columns={"p0": "A [p0]", "p1": "B"})).equals(expected)
