"""An AnnData in the place of X, with names of its columns in the place of what describes the samples."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from arise_jax import InputError
from arise_jax.data.annotated import Given
from tests.data import planted
from tests.workflows.test_study import study

anndata = pytest.importorskip("anndata")


@pytest.fixture
def data():
    X, y = planted(per_class=13)
    obs = pd.DataFrame(
        {"kind": pd.Categorical(np.array(list("abc"))[y], list("abcd"))}, [f"s{row}" for row in range(39)]
    )
    obs = obs.assign(
        patient=np.maximum(1, np.arange(39)) + 100 * y, age=np.arange(39.0) % 7, dead=y % 2, days=np.arange(1.0, 40)
    )
    var = pd.DataFrame(index=[f"g{column}" for column in range(50)])
    return anndata.AnnData(sparse.csr_matrix(X), obs, var, layers={"doubled": 2 * X})


def test_a_study_and_its_model_take_it_as_they_take_tables(data):
    X, obs = data.to_df("doubled"), data.obs
    found = study(data, "kind", layer="doubled", groups="patient")
    expected = study(X, obs["kind"], groups=obs["patient"])
    pd.testing.assert_frame_equal(found.predictions, expected.predictions)
    table = found.model.predict(data, layer="doubled")
    pd.testing.assert_frame_equal(table, expected.model.predict(X))


def test_sparse_values_survival_and_repeated_names(data):
    pd.testing.assert_frame_equal(Given(data[:9]).values(), data.to_df()[:9], check_column_type=False)
    assert Given(data).outcome(["days", "dead"]).dtypes.tolist() == [float, bool]
    pd.testing.assert_frame_equal(Given(data).table("age"), data.obs[["age"]])
    assert Given(data).column("kind").cat.categories.tolist() == list("abc")
    data.var["gene_ids"] = data.var_names
    data.var.index = ["A", "A", *data.var_names[2:]]
    assert Given(data).values().columns[:3].tolist() == ["A [g0]", "A [g1]", "g2"]


def test_an_unknown_name_is_answered_with_those_that_there_are(data):
    with pytest.raises(InputError, match=r"no column 'Kind'.*'kind'"):
        study(data, "Kind")
    with pytest.raises(InputError, match=r"no layer 'raw'.*'doubled'"):
        study(data, "kind", layer="raw")
    with pytest.raises(InputError, match="is for an AnnData"):
        study(data.to_df(), data.obs["kind"], layer="doubled")
