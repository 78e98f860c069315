"""Write simulated files of the kinds that the manual's how-to pages read, so that their commands can be tried.

    python examples/practice.py FOLDER

There are 120 samples with 50 features in each file. The first five features follow the outcome, and no real
measurement is involved.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

N_SAMPLES, N_FEATURES, N_MARKERS = 120, 50, 5
rng = np.random.default_rng(0)


def sample_sheet(prefix: str) -> pd.DataFrame:
    """Each of 60 patients gives two samples."""
    numbers = np.arange(N_SAMPLES)
    patients = numbers // 2
    is_case = patients % 2 == 0
    months_to_relapse = rng.exponential(np.where(is_case, 12, 48)[::2]).repeat(2)
    months_followed = rng.uniform(24, 60, N_SAMPLES // 2).repeat(2)
    columns = {
        "status": np.where(is_case, "case", "control"),
        "patient": [f"{prefix}P{patient:02}" for patient in patients],
        "run": np.where(numbers % 2, "run_1", "run_2"),
        "hospital": np.array(["north", "south", "west"])[patients % 3],
        "age": rng.integers(40, 80, N_SAMPLES // 2).repeat(2),
        "months": np.minimum(months_to_relapse, months_followed).round(1),
        "relapse": (months_to_relapse <= months_followed).astype(int),
    }
    return pd.DataFrame(columns, pd.Index([f"{prefix}{number:03}" for number in numbers], name="sample"))


def logarithms(sheet: pd.DataFrame, names: list[str], level: float) -> pd.DataFrame:
    """Features × samples, on a log2 scale."""
    values = level + rng.normal(size=(N_FEATURES, N_SAMPLES))
    values[:N_MARKERS] += 1.2 * (sheet["status"] == "case").to_numpy()
    return pd.DataFrame(values, names, sheet.index)


def counts(logs: pd.DataFrame) -> pd.DataFrame:
    depths = rng.uniform(0.5, 2, N_SAMPLES)
    return pd.DataFrame(rng.poisson(2**logs * depths), logs.index, logs.columns)


def protein_groups(sheet: pd.DataFrame) -> pd.DataFrame:
    """As MaxQuant writes them, with 0 for a protein that was not seen."""
    names = [f"PROT{number:02}" for number in range(N_FEATURES)]
    logs = logarithms(sheet, names, 22)
    intensities = (2**logs).round().where(logs > 20.3, 0).add_prefix("LFQ intensity ")
    intensities.insert(0, "Majority protein IDs", names)
    return intensities.rename_axis("Protein IDs")


def qpcr_files(genes: list[str]) -> dict[str, pd.DataFrame]:
    """A study on three platforms, and a cohort of Ct values of which ten are the known samples."""
    sheet, new_sheet = sample_sheet("T"), sample_sheet("Q")
    names = {"case": "active", "control": "not_active"}
    offsets = sheet["hospital"].map({"north": 0, "south": 2, "west": -3})
    study = (logarithms(sheet, genes, 8) + offsets).T.round(3)
    study.insert(0, "status", sheet["status"].map(names))
    study.insert(0, "cohort", sheet["hospital"])
    qpcr = (36 - logarithms(new_sheet, genes, 8)).T.round(2)
    qpcr.insert(0, "status", new_sheet["status"].map(names))
    known = qpcr.groupby("status").head(5)
    return {"tb_study.csv": study, "qpcr_known.csv": known, "qpcr_others.csv": qpcr.drop(known.index)}


def write_files(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    genes = [f"gene_{number:02}" for number in range(N_FEATURES)]
    family = "k__Bacteria;p__Firmicutes;c__Clostridia;o__Clostridiales;f__Simulatedaceae"
    taxa = [f"{family};g__Simulated_{number:02}" for number in range(N_FEATURES)]
    sheet, new_sheet = sample_sheet("S"), sample_sheet("N").assign(hospital="east")
    # Each hospital measures a little higher than the last.
    offsets = sheet["hospital"].map({"north": 0, "south": 0.7, "west": 1.4})
    tables = {
        "samples.csv": sheet,
        "new_samples.csv": new_sheet,
        "counts.csv": counts(logarithms(sheet, genes, 7)).rename_axis("gene"),
        "new_counts.csv": counts(logarithms(new_sheet, genes, 7)).rename_axis("gene"),
        "expression.csv": (logarithms(sheet, genes, 8) + offsets).round(3).rename_axis("gene"),
        "new_expression.csv": (logarithms(new_sheet, genes, 8) + 0.7).round(3).rename_axis("gene"),
        "proteinGroups.txt": protein_groups(sheet),
        "taxa.tsv": counts(logarithms(sheet, taxa, 0.5)).rename_axis("taxon"),
        **qpcr_files(genes),
    }
    for name, table in tables.items():
        table.to_csv(folder / name, sep="," if name.endswith(".csv") else "\t", lineterminator="\n")


if __name__ == "__main__":
    write_files(Path(sys.argv[1] if len(sys.argv) > 1 else "practice"))
