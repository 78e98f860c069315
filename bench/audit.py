"""Studies with no option but the outcome, on data that would give a marker where there is none.

    python -m bench.audit [--draws 10] [--method auto] [KIND ...]

Each kind has 100 samples and 200 features in two classes. A draw of noise should score 0.5. In a second draw, three
features are real markers, and the panel should have them. "Accepted" is the noise again, with every finding overruled.
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from arise_jax import FindingWarning, StudyResult, read_data, run_study
from arise_jax.support.findings import Code

N, P, N_MARKERS = 100, 200, 3
FEATURES = [f"g{number}" for number in range(P)]
Files = tuple[pd.DataFrame, pd.DataFrame]
"""A matrix, and its sheet with the column `label`."""


def _noise(rng: np.random.Generator, shift: float, repeats: int = 1, likeness: float = 0) -> tuple[np.ndarray, ...]:
    """Values of variance 1, labels and patients, with `likeness` as the correlation within a patient."""
    patients = np.arange(N) // repeats
    y = rng.permutation(np.arange(patients[-1] + 1) % 2)[patients]
    values = np.sqrt(likeness) * rng.normal(size=(N, P))[patients] + np.sqrt(1 - likeness) * rng.normal(size=(N, P))
    values[:, :N_MARKERS] += shift * y[:, None]
    order = rng.permutation(N)
    return values[order], y[order], patients[order]


def _files(values: np.ndarray, y: np.ndarray, **columns: Any) -> Files:
    samples = pd.Index([f"S{number}" for number in range(len(y))], name="sample")
    labels = np.array(["control", "case", "QC"])[y]
    return pd.DataFrame(values, samples, FEATURES), pd.DataFrame({"label": labels, **columns}, samples)


def _repeats(column: str | None, repeats: int, likeness: float) -> Callable[..., Files]:
    def draw(rng: np.random.Generator, shift: float) -> Files:
        values, y, patients = _noise(rng, shift, repeats, likeness)
        return _files(values, y, **({column: patients} if column else {}))

    return draw


def _counts(typical: float, fractional: bool = False) -> Callable[..., Files]:
    def draw(rng: np.random.Generator, shift: float) -> Files:
        values, y, _ = _noise(rng, shift)
        levels = typical * np.exp(rng.normal(0, 1.2, P))
        levels[:N_MARKERS] = max(typical, 10)
        depths = 1.6**y * np.exp(rng.normal(0, 0.2, N))
        counts = rng.poisson(levels * depths[:, None] * np.exp(0.4 * values))
        return _files(counts * rng.uniform(0.9, 1.1, (N, P)) if fractional else counts, y)

    return draw


def _codes(rng: np.random.Generator, shift: float) -> Files:
    values, y, _ = _noise(rng, shift)
    values[rng.random((N, P)) < np.where(y, 0.2, 0.05)[:, None]] = -999
    return _files(values, y)


def _qc(rng: np.random.Generator, shift: float) -> Files:
    values, y, _ = _noise(rng, shift)
    pool = rng.normal(size=P) + 0.2 * rng.normal(size=(20, P))
    return _files(np.vstack([values, pool]), np.append(y, [2] * 20))


def _probes(rng: np.random.Generator, shift: float) -> Files:
    values, y, _ = _noise(rng, shift)
    values[:, -5:] += 1.5 * y[:, None]
    matrix, sheet = _files(values, y)
    return matrix.rename(columns={name: f"AFFX-{name}_at" for name in FEATURES[-5:]}), sheet


def _lacking_block(rng: np.random.Generator, shift: float) -> Files:
    values, y, _ = _noise(rng, shift)
    values[rng.random(N) < 0.6 * y, P // 2 :] = np.nan
    return _files(values, y)


KINDS = {
    "mouse": _repeats("mouse", 4, 0.6),
    "any-column": _repeats("tag", 4, 0.15),
    "no-sheet": _repeats(None, 4, 0.5),
    "copies": _repeats(None, 2, 1),
    "near-copies": _repeats(None, 2, 0.95),
    "counts": _counts(100),
    "estimated-counts": _counts(100, fractional=True),
    "sparse-counts": _counts(0.5),
    "codes": _codes,
    "qc": _qc,
    "probes": _probes,
    "lacking-block": _lacking_block,
}


def study(files: Files, method: str, accept: list[str]) -> StudyResult:
    with tempfile.TemporaryDirectory() as folder:
        matrix, sheet = Path(folder) / "matrix.csv", Path(folder) / "sheet.csv"
        for table, path in zip(files, (matrix, sheet), strict=True):
            table.to_csv(path)
        data = read_data(matrix, "label", samples=sheet, accept=accept)
    brief = {"repeats": 1, "compare": False, "learning_curve": False, "progress": False}
    with warnings.catch_warnings(action="ignore", category=FindingWarning):
        return run_study(
            data.X, data.y, groups=data.groups, findings=data.findings, selector=method, accept=accept, **brief
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--noise-only", action="store_true")
    given = parser.parse_args()
    for kind in given.kinds:

        def studies(shift: float, accept: list[str], kind: str = kind) -> list[StudyResult]:
            draws = (KINDS[kind](np.random.default_rng(seed), shift) for seed in range(given.draws))
            return [study(files, given.method, accept) for files in draws]

        noise = studies(0, [])
        codes = sorted({code for result in noise for code in result.findings["code"]})
        n_above = sum(result.interval[0] > result.chance for result in noise)
        line = f"{kind:17} noise {np.mean([one.estimate for one in noise]):.3f}, {n_above} intervals above chance"
        if not given.noise_only:
            found = [len(set(FEATURES[:N_MARKERS]) & set(one.model.features)) for one in studies(1.5, [])]
            accepted = np.mean([one.estimate for one in studies(0, list(Code))])
            line += f"; accepted {accepted:.3f}; markers found {sum(found)} of {N_MARKERS * given.draws}"
        print(f"{line}; {', '.join(codes)}", flush=True)


if __name__ == "__main__":
    main()
