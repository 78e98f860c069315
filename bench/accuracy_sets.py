"""The public sets on which methods are developed, and those kept for one confirming run."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.common import load_set

SETS = {
    "development": """hccframe nutrimouse su yeoh_desouto2526 sorlie gastric_nmr chiaretti_all_bcell tcga_breast_mrna
        tcga_breast_protein hmp_16s_bodysite alon cervical_mirna_counts cachexia alzheimer_csf_proteomics west
        kostic_crc_16s""",
    "untouched": "skf_lymphoma skf_nci9 tcga_breast_mirna nutrimouse_lipid subramanian skf_arcene chowdary",
}


def load_sets(folder: Path, which: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Without the classes of fewer samples than folds."""
    sets = {}
    for name in SETS[which].split():
        X, y = load_set(folder / f"{name}.npz")
        usable = pd.Series(y).groupby(y).transform("size").to_numpy() >= 5
        sets[name] = X[usable], y[usable]
    return sets
