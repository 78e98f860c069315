import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
import rdata

from arise_jax import load_paper_set
from arise_jax.io import paper_sets
from tests.data import real_set, shared_file

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server with a small stand-in for su. Returns the served file, and a function that loads it."""
    source = paper_sets._SOURCES["su"]
    file = tmp_path / "served" / source.commit / "data" / source.file
    file.parent.mkdir(parents=True)
    rdata.write_rda(file, {"su": {"x": np.arange(6.0).reshape(3, 2), "y": pd.Categorical(["b", "a", "b"])}})
    blob = hashlib.sha1(f"blob {file.stat().st_size}\0".encode() + file.read_bytes()).hexdigest()
    monkeypatch.setitem(paper_sets._SOURCES, "su", source._replace(blob=blob))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield (
            file,
            partial(load_paper_set, "su", cache=tmp_path / "cache", base_url=f"http://127.0.0.1:{server.server_port}"),
        )
        server.shutdown()


def test_a_download_is_cached_and_a_damaged_copy_replaced(mirror, tmp_path):
    served, load = mirror
    X, y = load()
    assert (X.to_numpy().tolist(), y.tolist()) == ([[0, 1], [2, 3], [4, 5]], ["b", "a", "b"])
    (tmp_path / "cache/su.RData").write_bytes(b"cut short")
    assert load()[0].equals(X)
    assert [file.read_bytes() for file in (tmp_path / "cache").glob("su-set-aside-*")] == [b"cut short"]
    served.unlink()
    assert load()[0].equals(X)


def test_a_wrong_or_absent_file_is_refused(mirror, tmp_path):
    served, load = mirror
    served.write_bytes(b"a login page")
    with pytest.raises(ValueError, match="hash differs"):
        load()
    assert not any((tmp_path / "cache").iterdir())
    with pytest.raises(ValueError, match="not the published file"):
        load(folder=served.parent)
    served.unlink()
    with pytest.raises(OSError, match=r"Could not download.*404.*`folder`"):
        load()


@pytest.mark.parametrize("name", ["hccframe", "nutrimouse", "su"])
def test_the_published_files(name):
    X, y = load_paper_set(name, folder=shared_file("data/rdata"))
    expected, labels = real_set(name)
    np.testing.assert_array_equal(X, expected)
    assert y.tolist() == list(map(str, labels))
