"""FragPipe's combined reports, with spectral counts and intensities for each sample."""

from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.support.errors import option


def describe(table: Table, _: Request) -> bool:
    if not (table.has("Protein") and any(name.endswith("spectralcount") for name in table.positions)):
        return False
    table.format, table.samples_in = "FragPipe report", "columns"
    table.feature_ids = ("Modified Sequence", "Peptide Sequence", "Protein")
    table.measures = ("MaxLFQ Intensity", "Intensity")
    table.notes.append(f"FragPipe writes 0 for an intensity that it did not measure: see {option('zeros_missing')}.")
    return True
