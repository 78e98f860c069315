import numpy as np
import pytest

from arise_jax.support.messages import (
    amount,
    in_words,
    number,
    percent,
    short_name,
    short_names,
    span,
    with_short_lineages,
)
from tests.report.data import LINEAGE


def test_numbers():
    assert [number(-0.001), number(-0.25), number(np.inf), number(np.nan)] == ["0.00", "−0.25", "∞", "–"]
    assert [percent(-0.001), percent(0.816), percent(np.nan)] == ["0%", "82%", "–"]
    assert [amount(-0.0), amount(0.001234), amount(12345.6)] == ["0", "0.00123", "12,346"]
    assert [span((0.5, 0.75), percent), span((np.nan, 1))] == ["50% to 75%", "–"]


@pytest.mark.parametrize(
    ("name", "short"),
    [
        (LINEAGE, "s__Fusobacterium_nucleatum"),
        ("k__Bacteria; p__Firmicutes; c__Bacilli; g__Lactobacillus; s__iners", "g__Lactobacillus;s__iners"),
        ("k__Bacteria; p__Firmicutes; c__Clostridia; f__Lachnospiraceae; g__; s__", "f__Lachnospiraceae;g__;s__"),
        ("a" * 50 + "z" * 50, "a" * 20 + "…" + "z" * 19),
        ("a\tb", "a b"),
    ],
)
def test_a_short_name(name, short):
    assert short_name(name) == short


def test_names_in_lists_and_messages():
    assert short_names(["a" * 9 + "x" + "a" * 9, "a" * 19], 5) == ["aa…aa (1)", "aa…aa (2)"]
    assert [in_words("a"), in_words("abc"), in_words("abcde", 3)] == ["a", "a, b and c", "a, b and 3 more"]
    assert with_short_lineages(f"Tiny: '{LINEAGE}', 'a__b'.") == "Tiny: 's__Fusobacterium_nucleatum', 'a__b'."
