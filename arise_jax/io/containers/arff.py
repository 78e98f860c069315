"""Weka's ARFF."""

import io
import re
from pathlib import Path

from arise_jax.io.grid import Grid, grid_of_typed
from arise_jax.io.request import Request
from arise_jax.io.text import read_text
from arise_jax.support.errors import InputError, import_extra

_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('[^']*'|"[^"]*"|\S+)[ \t]+(integer|date)\b.*""", re.I | re.M)
# In Weka, an integer is any number. The library would cut off its fraction, and it knows no dates.
_AS_IN_WEKA = {"integer": "numeric", "date": "string"}


def read_arff(path: Path, _: Request) -> Grid:
    arff = import_extra("arff", "formats")
    text = io.StringIO(read_text(path), newline=None).read()
    text = _ATTRIBUTE.sub(lambda found: f"@attribute {found[1]} {_AS_IN_WEKA[found[2].lower()]}", text)
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        raise InputError(f"{path.name} is not valid ARFF: {error}") from error
    return grid_of_typed([[name for name, _ in content["attributes"]], *content["data"]])
