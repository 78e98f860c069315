"""The headings under which Proteome Discoverer and Compound Discoverer give each sample's values."""

import re
from typing import NamedTuple

# R, and the programs' own "R-friendly" export, put points or spaces in the place of all punctuation.
_PROTEOME = re.compile(
    r"(?P<measure>Abundances?(?:[\W_]+(?:Normali[sz]ed|Scaled))?)[\W_]+"
    r"(?P<rest>(?P<id>F\d+(?:[\W_]+(?:1[1-3]\d[NC]?D?|Light|Medium|Heavy))?)(?:[\W_].*)?)",
    re.IGNORECASE,
)
_COMPOUND = re.compile(
    r"(?P<measure>(?:Norm[\W_]+)?Area)[\W_]+(?P<rest>(?P<raw>.+?)(?:[. ]raw)?[ ._]+\(?(?P<id>F\d+)[).]?)", re.IGNORECASE
)


class Heading(NamedTuple):
    """`spellings` are the ways in which a sheet may name the sample. Those of one kind have one position."""

    measure: str
    spellings: list[str]


def heading_of(name: str) -> Heading | None:
    """None for any other column, such as a ratio, a group's abundance or a count.

    >>> heading_of("Norm. Area: urine_7.raw (F3)")
    Heading(measure='Norm. Area', spellings=['F3', 'urine_7', 'urine_7.raw (F3)'])
    >>> heading_of("Abundance: F1: 127N, Sample, P07").spellings
    ['F1: 127N', 'F1: 127N, Sample, P07', '127N', 'Sample', 'P07']
    """
    if found := _COMPOUND.fullmatch(name):
        return Heading(found["measure"], [found["id"], found["raw"], found["rest"]])
    if found := _PROTEOME.fullmatch(name):
        measure = found["measure"] + ")" * ("(" in found["measure"])
        # After the file's ID come the channel, the type of sample and the user's study factors.
        return Heading(measure, [found["id"], found["rest"], *re.split("[:,] ", found["rest"])[1:]])
    return None


def parts_that_name_samples(names: list[str]) -> list[dict[str, str]]:
    """For each kind of spelling that tells the samples apart, how it spells every name."""
    headings = {name: heading for name in names if (heading := heading_of(name))}
    n_samples = len({heading.spellings[0] for heading in headings.values()})
    kinds = zip(*(heading.spellings for heading in headings.values()), strict=False)
    distinct = [kind for kind in kinds if len(set(kind)) == n_samples]
    return [{name: name for name in names} | dict(zip(headings, kind, strict=True)) for kind in distinct]
