"""MaxQuant's proteinGroups.txt. Its columns of flags are read by the general rules, as Perseus keeps them too."""

from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.support.errors import InputError, option


def describe(table: Table, request: Request) -> bool:
    if not table.has("Majority protein IDs"):
        return False
    table.format, table.samples_in, table.may_be_ragged = "MaxQuant table", "columns", True
    table.feature_ids = ("Protein IDs", "Majority protein IDs")
    if not request.columns and not request.measure and request.guesses is None:
        raise InputError(
            "A MaxQuant table has several measures of each sample. Choose one, as with "
            f"{option('columns', 'LFQ intensity *')}, and probably add {option('zeros_missing')}."
        )
    return True
