import shutil

import pytest
from typer.testing import CliRunner

from arise_jax.cli import app
from tests.cli.test_select import EXAMPLE

DATA = 'datasets.a = { file = "simulated.csv", label = "subtype" }\n'


@pytest.fixture
def benchmark(tmp_path):
    def run(config, *options):
        shutil.copy(EXAMPLE, tmp_path)
        (tmp_path / "config.toml").write_text(config, "utf-8")
        return CliRunner().invoke(
            app, ["benchmark", str(tmp_path / "config.toml"), "--out", str(tmp_path / "out"), *options]
        )

    return run


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("repeats = ", "not valid TOML"),
        ("repeat = 2\n" + DATA, "'repeat', which is not one of"),
        ("repeats = 0\n" + DATA, "repeats must be"),
        ("repeats = 2", "[datasets.NAME]"),
        ('datasets.a.file = "simulated.csv"', 'label = "COLUMN"'),
        ('datasets.a = { file = "simulated.csv", label = "subtype", samples = 3 }', "3: No such file"),
        ('datasets.a.paper = "golub"', "no data set 'golub'"),
        (DATA + 'selectors.x = { method = "arise", profil = "balanced" }', "'profil'"),
        (DATA + 'selectors.x.import = "sklearn:Absent"', "cannot use 'sklearn:Absent'"),
        (DATA + 'selectors.x.import = "absent.py:f"', "absent.py: No such file"),
        ('classifiers = ["tree"]\n' + DATA, "'tree'"),
    ],
)
def test_a_mistake_gives_one_message_and_no_folder(benchmark, tmp_path, config, message):
    result = benchmark(config)
    assert (result.exit_code, result.stdout, result.stderr.count("Error")) == (2, "", 1)
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_failures_show_in_the_status_and_names_stay_text(benchmark, tmp_path):
    config = r"""
    repeats = 1
    classifiers.bayes.import = "sklearn.naive_bayes:GaussianNB"
    datasets.unused.file = "absent.npz"
    selectors.'=$\x$' = { import = "sklearn.feature_selection:SelectKBest", k = 3 }
    selectors.broken.import = "sklearn.preprocessing:StandardScaler"
    """
    result = benchmark(config + DATA, "--dataset", "a")
    assert result.exit_code == 1, result.output
    assert "broken on a, 5 folds: ValueError" in result.stderr
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == ["selector", r"'=$\x$", "broken"]
    assert r"'=$\x$" in (tmp_path / "out/summary/stability.tsv").read_text("utf-8")
