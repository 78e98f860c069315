"""The commands of the tutorial and the how-to pages, as they are printed there, but with less work."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from arise_jax.cli import app
from tests.data import SHARED
from tests.workflows.cluster import ON_THIS_MACHINE

pytestmark = [pytest.mark.xdist_group("report"), pytest.mark.usefixtures("_one_figure")]

ROOT = Path(__file__).parents[1]
WORKBOOK = "GastricCancer_NMR.xlsx"
# A later flag overrides an earlier one.
LESS_WORK = ["--folds", "3", "--repeats", "1", "--permutations", "0", "--no-compare", "--no-learning-curve"]


@pytest.fixture(autouse=True)
def _practice_files(tmp_path, monkeypatch):
    runpy.run_path(str(ROOT / "examples/practice.py"))["write_files"](tmp_path)
    monkeypatch.chdir(tmp_path)


def run_page(name, replacements=None):
    """What each command printed."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    printed = []
    for line in lines:
        for old, new in (replacements or {}).items():
            line = line.replace(old, new)
        program, *arguments = shlex.split(line.partition(" > ")[0])
        if program == "curl":
            continue
        assert program == "arise-jax"
        result = CliRunner().invoke(app, arguments + LESS_WORK * (arguments[0] == "study"))
        assert result.exit_code == 0, f"{line}\n{result.output}"
        printed.append(result.stdout)
    return printed


def panel(folder):
    return pd.read_csv(f"{folder}/panel.tsv", sep="\t")["feature"].tolist()


def n_markers(folder):
    """In the practice files, those are the features numbered 00 to 04."""
    return sum(bool(re.search(r"0[0-4]$", name)) for name in panel(folder))


@pytest.mark.parametrize(
    ("page", "folders"),
    [
        ("rna-seq", ["genes", "assay"]),
        ("proteomics", ["proteins"]),
        ("microbiome", ["taxa"]),
        ("survival", ["relapse"]),
        ("sites", ["hospitals"]),
        ("qpcr", ["tb"]),
    ],
)
def test_a_recipe_finds_the_markers(page, folders):
    run_page(f"how-to/{page}.md")
    assert min(map(n_markers, folders)) >= 3


def test_the_recipes_for_more_machines_give_one_result():
    from distributed import LocalCluster

    # Worker processes take seconds to start, and are tested in tests/workflows.
    one_thread = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp://"}
    with LocalCluster(**one_thread, **ON_THIS_MACHINE, worker_dashboard_address="127.0.0.1:0") as cluster:
        address = cluster.scheduler_address
        run_page("how-to/cluster.md", {"$ADDRESS": address, "--device gpu": "--device cpu", "--jobs 2": "--jobs 1"})
    assert len({Path(folder, "scores.tsv").read_text("utf-8") for folder in ("cores", "cluster", "gpu")}) == 1


def test_the_tutorial_on_a_simulated_workbook():
    values = pd.read_csv("counts.csv", index_col=0).T
    classes = pd.read_csv("samples.csv", index_col=0)["status"].map({"case": "GC", "control": "HE"})
    values.assign(Class=classes).rename_axis("SampleID").to_excel(WORKBOOK, sheet_name="Data")
    *_, calls = run_page("tutorial.md")
    assert n_markers("gastric") >= 3
    assert len(calls.splitlines()) == 1 + len(values)


@pytest.mark.skipif(not (SHARED / "data/formats" / WORKBOOK).exists(), reason="needs the tutorial's public data")
def test_the_tutorial_on_its_own_data():
    shutil.copy(SHARED / "data/formats" / WORKBOOK, WORKBOOK)
    inspected, *_ = run_page("tutorial.md")
    [quoted] = re.findall(r"```text\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL)
    assert set(quoted.splitlines()) <= set(inspected.splitlines())
    assert panel("gastric") == ["M138", "M94", "M70", "M18", "M4"]
