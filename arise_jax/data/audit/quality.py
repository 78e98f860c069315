"""QC samples: one material that is measured again and again, and so shows how precise each feature is."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

FEWEST_QC = 3
_CHECK = r"[psi]?qc|quality.?control|pool(ed)?|blank|calibrator|ntc|no.?template.?control"
_DETAIL = r"sample|injection|study|process|extraction|solvent|method|reagent|kit|water|plasma|serum|urine|control|mix"
_QC_LABEL = re.compile(rf"(({_DETAIL})[\W_]*)*({_CHECK})s?([\W_]*({_CHECK}|{_DETAIL})s?)*[\W_]*\d*", re.IGNORECASE)
_NO_MATERIAL = re.compile(r"blank|calibrator|ntc|template|solvent|water", re.IGNORECASE)
_QC_IN_NAME = re.compile(r"(?<![^\W\d_])([psi]?qc|pool(ed)?(qc)?)(?![^\W\d_])", re.IGNORECASE)


def is_qc_label(label: object) -> bool:
    return isinstance(label, str) and bool(_QC_LABEL.fullmatch(label.strip()))


def labelled_qc(labels: Iterable[object]) -> np.ndarray:
    """Which labels are those of QC samples. Of several materials, such as QC1 and QC2, only the most measured count."""
    cells = pd.Series(list(labels), dtype=object)
    kinds = [one for one in cells.unique() if is_qc_label(one) and not _NO_MATERIAL.search(one)]
    sizes = cells[cells.isin(kinds)].str.strip().str.casefold().value_counts()
    chosen = sizes.index[:1] if sizes.max() >= FEWEST_QC else sizes.index
    return cells.isin([one for one in kinds if one.strip().casefold() in chosen]).to_numpy()


def named_qc(names: Sequence[object]) -> np.ndarray:
    """Which samples have a name such as run3_QC_07."""
    texts = map(str, names)
    return np.array([bool(_QC_IN_NAME.search(text)) and not _NO_MATERIAL.search(text) for text in texts], bool)
