"""Sizes past which a file is refused at once, before it can fill the memory."""

from pathlib import Path

from arise_jax.errors import InputError

MOST_BYTES = 2**31
MOST_CELLS = 250_000_000


def check_size(path: Path, *, n_bytes: int = 0, n_cells: int = 0) -> None:
    if n_bytes > MOST_BYTES or n_cells > MOST_CELLS:
        raise InputError(
            f"{path.name} is past the limit of {MOST_BYTES / 2**30:g} GiB of text or {MOST_CELLS:,} cells. "
            "Filter its features first, or pass the matrix to the Python library."
        )
