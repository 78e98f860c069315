"""MetaboLights' metabolite assignment file (MAF), whose standard columns come before the samples."""

import re

from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import are

_STANDARD = re.compile(
    r"database(_identifier|_version)?|chemical_(formula|shift)|smiles|inchi|metabolite_identification|mass_to_charge"
    r"|fragmentation|modifications|charge|retention_time|multiplicity|taxid|species|reliability|uri"
    r"|search_engine(_score)?|smallmolecule_abundance.*",
    re.IGNORECASE,
)


def describe(table: Table, _: Request) -> bool:
    if not table.has("database_identifier", "metabolite_identification"):
        return False
    table.format, table.samples_in = "MetaboLights MAF", "columns"
    table.measured, table.feature_ids = ~are(_STANDARD, table.names), ("database_identifier",)
    return True
