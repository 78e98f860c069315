"""Gene expression and methylation: featureCounts, NanoString, Illumina's arrays, and GCT with its CLS."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.text import read_text
from arise_jax.io.cells.vocabulary import are, letters
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.layout import Table, table_at
from arise_jax.io.tables.matrix import Flag
from arise_jax.support.messages import InputError, some

# Housekeeping probes are real genes, and stay.
_CONTROL_CLASS = re.compile(r"positive\d?|negative|ligation|spike.?in|binding|purification", re.IGNORECASE)
RCC = "NanoString RCC file"
CLASS_COLUMNS = ("Code Class", "Class Name")
_PLEXSET_CLASS = re.compile(r"([A-Za-z]+)([1-8])s")
_ILLUMINA_MEASURES = ("AVG_Beta", "AVG_Signal")
# cmapPy writes this for a gap, among the values and among the annotations.
_GCT_GAP = "-666"


def featurecounts(table: Table, _: ReadSettings) -> None:
    """Subread's featureCounts. Its columns of positions and lengths are left out by the general rules."""
    if table.names[0] == "Geneid" or table.has("Geneid", "Chr", "Start", "End"):
        table.format, table.samples_in, table.feature_ids = "featureCounts table", "columns", ("Geneid",)


def nanostring(table: Table, _: ReadSettings) -> None:
    """NanoString's nCounter counts, in which each probe has a code class."""
    classes = table.cells_of(*CLASS_COLUMNS) if table.find("Name", "Probe Name") is not None else []
    if any(kind.lower().startswith("endogenous") for kind in classes):
        table.format, table.samples_in, table.feature_ids = "NanoString counts", "columns", ("Name", "Probe Name")
        table.flags = [control_probes(classes)]


def control_probes(classes: Sequence[str]) -> Flag:
    return Flag(are(_CONTROL_CLASS, classes), "control probe")


def rcc(page: Grid, path: Path) -> Table | None:
    """The counts of one lane of an nCounter cartridge, in the last of several sections between tags."""
    if "<Header>" not in page.top(10).column(0):
        return None
    starts = page.column(0)
    if "</Code_Summary>" not in starts or "<Code_Summary>" not in starts:
        raise InputError(f"{path.name} stops before the end of its counts, </Code_Summary>. Copy it again.")
    header = starts.index("<Code_Summary>") + 1
    table = table_at(page.top(starts.index("</Code_Summary>")), header)
    table.format, table.feature_ids, table.measures = RCC, ("Name",), ("Count",)
    # The sample's ID comes before the lane's.
    for field, name in [("ID", "Sample ID"), ("CartridgeID", "CartridgeID")]:
        if field in starts[:header]:
            table.above[name] = [page.row(starts.index(field))[1]]
    return table


def probe_name(written: str) -> str:
    """In an RCC file, a miRNA's name ends in a factor for its background, as in hsa-miR-1|0.014."""
    return re.sub(r"\|[\d.]+$", "", written)


def plexset_samples(classes: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each probe's sample and plain class. A PlexSet lane has up to eight samples, and other probes get 0."""
    found = [_PLEXSET_CLASS.fullmatch(kind) for kind in classes]
    numbers = np.array([int(one[2]) if one else 0 for one in found], int)
    return numbers, [one[1] if one else kind for one, kind in zip(found, classes, strict=True)]


def illumina(table: Table, _: ReadSettings) -> None:
    """Illumina's GenomeStudio reports, with several columns for each sample of a methylation or expression array."""
    names = "\n".join(map(letters, table.names[:1000]))
    if any(names.count(letters(measure)) > 1 for measure in _ILLUMINA_MEASURES):
        table.format, table.samples_in, table.measures = "GenomeStudio report", "columns", _ILLUMINA_MEASURES
        table.feature_ids = ("ID_REF", "PROBE_ID", "TargetID")


def gct(page: Grid, path: Path) -> Table | None:
    """The Broad Institute's GCT, versions 1.2 and 1.3, and its file of classes, CLS."""
    is_versioned = page.row(0)[0] in ("#1.2", "#1.3")
    if not is_versioned and ".gct" not in [suffix.lower() for suffix in path.suffixes[-2:]]:
        return None
    sizes = list(filter(None, page.row(1))) if len(page) > 3 else []
    if not is_versioned or len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(f"{path.name} is not GCT: it must start with #1.2 or #1.3, and then a line of sizes.")
    # Version 1.2 has one column of descriptions, and no rows of them.
    n_features, n_samples, n_describing_columns, n_describing_rows = [*map(int, sizes), 1, 0][:4]
    first_sample, first_feature = 1 + n_describing_columns, 3 + n_describing_rows
    found = len(page) - first_feature, sum(map(bool, page.row(2)[first_sample:]))
    if found != (n_features, n_samples):
        raise InputError(
            f"Line 2 of {path.name} promises {n_features} features and {n_samples} samples, but there are {found[0]} "
            f"and {found[1]}. If the file is whole, correct that line."
        )
    width = first_sample + n_samples
    too_long = ~page.part(columns=slice(width, None)).is_empty().all(axis=1)
    if too_long.any():
        raise InputError(
            f"{page.place(int(too_long.argmax())).capitalize()} of {path.name} has more cells than its header."
        )
    page = page.part(columns=slice(width))
    table = Table(
        page.row(2), page.part(rows=slice(first_feature, None)), "GCT", samples_in="columns", gap_code=float(_GCT_GAP)
    )
    table.measured, table.feature_ids = np.arange(width) >= first_sample, (table.names[0],)
    numbers, words = table.body.top(20).kinds()
    if words[:, -1].all() and numbers[:, 0].all():
        raise InputError(f"In {path.name}, the features' names must come first, and the samples last. Move them.")
    for cells in page.part(rows=slice(3, first_feature)).text().tolist():
        table.above[cells[0]] = ["" if cell.removesuffix(".0") == _GCT_GAP else cell for cell in cells]
    return table


def read_cls(path: Path) -> list[str]:
    lines = [line.split() for line in read_text(path).splitlines() if line.strip()]
    if len(lines) < 3 or not lines[0][0].isdecimal() or not lines[1][0].startswith("#"):
        raise InputError(f"{path.name} is not a CLS file of classes: sizes, then # and the names, then the labels.")
    names, labels = " ".join(lines[1]).removeprefix("#").split(), [label for line in lines[2:] for label in line]
    if len(labels) != int(lines[0][0]):
        raise InputError(f"Line 1 of {path.name} promises {lines[0][0]} labels, but there are {len(labels)}.")
    codes = list(dict.fromkeys(labels))
    if set(codes) <= set(names):
        return labels
    # GSEA reads codes by their first appearance, and GenePattern by their value.
    if len(codes) != len(names) or (all(map(str.isdecimal, codes)) and codes != sorted(codes, key=int)):
        raise InputError(
            f"It is unclear which of {some(names)} the labels {some(codes)} in {path.name} stand for. "
            "Write the names instead."
        )
    return [names[codes.index(label)] for label in labels]
