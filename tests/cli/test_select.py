import io
import os
import re
import subprocess
import sys
from contextlib import suppress
from inspect import signature
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import arise_jax
from arise_jax import ARISESelector, FilterSelector, PairErrorSelector, read_data
from arise_jax.cli import app
from arise_jax.learners import LEARNERS
from arise_jax.selection import SELECTORS
from arise_jax.support.catalogue import offered
from tests.data import planted

EXAMPLE = Path(__file__).parents[2] / "examples/simulated.csv"


def select(*arguments):
    return CliRunner().invoke(app, ["select", *map(str, arguments)])


def features(result):
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), sep="\t")["feature"].tolist()


@pytest.fixture
def table(tmp_path):
    X, y = planted(shift=0.5)
    frame = pd.DataFrame(X).add_prefix("g").rename(columns={"g3": "[bold]\x1b[2J"})
    frame.assign(kind=y + 9, donor=[f"p{row // 2}" for row in range(36)]).to_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv", frame, y


def test_the_example_gives_its_markers():
    result = select(EXAMPLE, "--label", "subtype", "-k", 8)
    assert sorted(features(result)) == [f"marker_{label}_{way}" for label in "ABCD" for way in ("down", "up")]
    assert "Read 60 samples, 400 features, 4 classes" in result.stderr


@pytest.mark.parametrize(
    ("options", "selector"),
    [
        (["--seed", 3, "-k", 20], ARISESelector(20, random_state=3)),
        (["--profile", "maximin"], ARISESelector(profile="maximin")),
        (["--method", "rank-auc"], FilterSelector("rank_auc")),
        (
            ["--method", "pair-error", "-k", "auto", "--include", "g9", "--exclude", "g11", "--stand-ins", 2],
            PairErrorSelector("auto", include=["g9"], exclude=["g11"]),
        ),
    ],
)
def test_the_panel_is_the_librarys(table, options, selector):
    file, X, y = table
    expected = selector.fit(X, y, [row // 2 for row in range(36)]).summary()["feature"].tolist()
    assert features(select(file, "--label", "kind", "--group", "donor", *options)) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "--label", "subtype"], "absent.csv: No such file"),
        ([EXAMPLE, "--label", "subtyp"], "for --label. Did you mean 'subtype'"),
        ([EXAMPLE, "--label", "subtype", "--drop-sample", "S9*"], "--drop-sample 'S9*' matches no"),
        ([EXAMPLE, "--label", "sample"], "class 'S01' has 1"),
        ([EXAMPLE, "--label", "subtype", "--method", "anova"], "Unknown method"),
        ([EXAMPLE, "--label", "subtype", "--method", "snr", "--profile", "balanced"], "--profile applies"),
        ([EXAMPLE, "--label", "subtype", "-k", 0], "-k"),
    ],
)
def test_a_mistake_gives_one_message(arguments, message):
    result = select(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("Error")) == (2, "", 1)
    assert message in result.stderr


def test_a_fault_of_ours_is_not_passed_off_as_the_users(monkeypatch):
    monkeypatch.setattr(ARISESelector, "fit_cohort", lambda *_: int("a bug"))
    result = select(EXAMPLE, "--label", "subtype")
    assert (result.exit_code, type(result.exception)) == (1, ValueError)


@pytest.mark.parametrize("name", ["table.parquet", "table.h5ad", "table.xlsx", "table.arff", "table.csv.gz"])
def test_a_file_that_is_not_what_its_name_says_gives_one_message(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    result = select(tmp_path / name, "--label", "a")
    assert (result.exit_code, result.stderr.count("Error:")) == (2, 1)


def test_only_the_command_line_names_flags():
    package = Path(arise_jax.__file__).parent
    library = [file for file in package.glob("*/**/*.py") if file.parent.name != "cli"]
    assert len(library) > 50
    assert [file.name for file in library if re.search(r"--(?!xla_|help)[a-z]", file.read_text("utf-8"))] == []


def test_a_terminal_gets_progress_and_a_table_with_names_as_text(table):
    ours, theirs = pytest.importorskip("pty", reason="needs a pseudo-terminal").openpty()
    command = [sys.executable, "-m", "arise_jax", "select", table[0], "--label", "kind", "-k", "35"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"Race, stage 2" in screen
    assert rb"[bold]\x1b[2J" in screen
    assert b"\t" not in screen


def test_help_imports_nothing_heavy():
    code = "import sys, arise_jax.cli; print({'jax', 'sklearn', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_help_offers_the_tables_selectors_and_learners():
    words = set(re.findall(r"[\w-]+", CliRunner().invoke(app, ["study", "--help"]).stdout.replace("-\n", "-")))
    assert {*offered(SELECTORS), *offered(LEARNERS)} <= words


@pytest.mark.parametrize(
    ("command", "lacks"),
    [
        ("inspect", set()),
        ("select", set()),
        ("study", set()),
        ("predict", {"keep", "zeros_missing", "qc_samples"}),
        ("validate", {"keep", "zeros_missing", "qc_samples"}),
    ],
)
def test_each_command_has_the_reading_options_of_the_library(command, lacks):
    of_study_alone = {"group", "site", "batch", "covariates", "clinical", "subgroup"}
    of_library = set(signature(read_data).parameters) - of_study_alone - {"features"}
    assert of_library - {parameter.name for parameter in get_command(app).commands[command].params} == lacks


def test_reading_a_file_imports_nothing_that_fits():
    code = "import sys; from arise_jax import read_data; print({'jax', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
