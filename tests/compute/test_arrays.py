import numpy as np
import pytest

from arise_jax.data.inputs import check_labels


def test_labels_may_be_an_arrow_array():
    arrow = pytest.importorskip("pyarrow")
    assert check_labels(arrow.array(["b", "a", "b"]), np.zeros((3, 1)))[1].tolist() == [1, 0, 1]
