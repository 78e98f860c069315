"""Pairing sample IDs that a program has changed with those of the sample sheet. Only one-to-one pairs count."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from arise_jax.io.cells.vocabulary import letters

_EXTENSIONS = re.compile(
    r"([._]?Aligned)?(\.(sorted(ByCoord)?|dedup|out))*"
    r"(\.(raw|mzml|mzxml|wiff2?|d|dia|htrms|cdf|[bs]am|cram|cel|rcc|idat|fastq|fq|fcs|txt|tsv|csv|counts?|gz))+$",
    re.IGNORECASE,
)
# A folder, MaxQuant's measure, or Spectronaut's number of the run, also as R rewrites that.
_BEFORE_NAME = re.compile(r"^(.*[/\\]|(LFQ intensity|Intensity|iBAQ) |\[\d+\] |X\.\d+\.\.)", re.IGNORECASE)
_SEQUENCER_SUFFIX = re.compile(r"_S\d+(_L\d{3}(_R[12])?|_R[12])(_001)?$")
_ACCESSION = re.compile(r"(GSM|[SED]RR)\d+(?=[\W_]|$)")
BARCODE = re.compile(r"(TCGA[-._]\w\w[-._]\w{4})(?:[-._](\d\d)([A-Z])?(?:[-._].*)?)?", re.IGNORECASE)
_SEPARATOR = re.compile(r"[\W_]+")

Key = Callable[[str], str]


class Pairing(NamedTuple):
    """`ids` gives the sheet's ID for each of the matrix's names. Each of `clashes` is names and IDs that all fit."""

    ids: dict[str, str]
    clashes: list[tuple[list[str], list[str]]]

    @property
    def merit(self) -> int:
        """How well they pair. An ID that is spelled alike counts double."""
        return self.n_fitting + sum(name == one for name, one in self.ids.items())

    @property
    def n_fitting(self) -> int:
        return len(self.ids) + sum(len(names) for names, _ in self.clashes)


class Spellings:
    """A matrix's names, ready to be paired with any column of a sheet."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = [name for name in dict.fromkeys(names) if name]
        self.stems = [{name: _bare(_cut(name, *ends)) for name in self.names} for ends in _shared_ends(self.names)]
        self.outlines = [set(map(_outline, stems.values())) for stems in self.stems]

    def exactly(self, ids: Sequence[str]) -> Pairing:
        known = set(ids)
        return Pairing({name: name for name in self.names if name in known}, [])

    def loosely(self, ids: Sequence[str]) -> Pairing:
        pairing = self.exactly(ids)
        ids = [one for one in dict.fromkeys(ids) if one]
        if len(pairing.ids) in (len(self.names), len(ids)):
            return pairing
        outlines = {_outline(_bare_file(one)) for one in ids}
        overlaps = [len(outlines & own) for own in self.outlines]
        if not any(overlaps):
            return pairing
        stem: Key = self.stems[overlaps.index(max(overlaps))].__getitem__
        # R's rule applies to one side at a time. Applied to both, it would make CD34+ the same as CD34-.
        ways: list[tuple[Key, Key]] = [
            (stem, _bare_file),
            (stem, lambda one: r_name(_bare_file(one))),
            (lambda name: r_name(stem(name)), _bare_file),
            (lambda name: _plain(stem(name)), lambda one: _plain(_bare_file(one))),
            (lambda name: _accession(stem(name)), str),
            (lambda name: _barcode(stem(name), 3), _plain),
            (lambda name: _barcode(stem(name), 2), _plain),
            (lambda name: _barcode(stem(name), 1), _plain),
            (lambda name: _plain(stem(name)), lambda one: _barcode(one, 2)),
            (lambda name: _plain(stem(name)), lambda one: _barcode(one, 1)),
        ]
        for name_key, id_key in ways:
            _add_pairs(pairing, _grouped(self.names, name_key), _grouped(ids, id_key))
        return pairing


def _add_pairs(pairing: Pairing, names_by_key: dict[str, list[str]], ids_by_key: dict[str, list[str]]) -> None:
    used_names = {*pairing.ids, *(name for names, _ in pairing.clashes for name in names)}
    used_ids = set(pairing.ids.values())
    for key, names in names_by_key.items():
        ids = ids_by_key.get(key, [])
        if not key or not ids or used_names.intersection(names) or used_ids.intersection(ids):
            continue
        if len(names) == len(ids) == 1:
            pairing.ids[names[0]] = ids[0]
        else:
            pairing.clashes.append((names, ids))


def _grouped(names: Sequence[str], key: Key) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups


def r_name(name: str) -> str:
    """What R's `make.names` makes of a name.

    >>> r_name("1B"), r_name("P2-T")
    ('X1B', 'P2.T')
    """
    starts_well = re.match(r"[^\W\d_]|\.(?!\d)", name)
    return re.sub(r"[^\w.]", ".", name if starts_well else f"X{name}")


def _bare(name: str) -> str:
    without_file = _EXTENSIONS.sub("", _BEFORE_NAME.sub("", name))
    return _SEQUENCER_SUFFIX.sub("", without_file)


def _bare_file(one: str) -> str:
    """A sheet's ID loses its folder only if it is a file's name: 12/2020 is an ID."""
    return _bare(one) if _EXTENSIONS.search(one) else one


def _plain(name: str) -> str:
    """In one letter case, and with one separator between its parts."""
    return re.sub(r"(?<=[^\W_])[-_. ](?=[^\W_])", "-", name.casefold())


def _accession(name: str) -> str:
    found = _ACCESSION.match(name)
    return found[0] if found else ""


def _barcode(name: str, n_parts: int) -> str:
    """A TCGA barcode as far as its patient (1), its sample (2) or its vial (3)."""
    found = BARCODE.fullmatch(name)
    if found is None or found[n_parts] is None:
        return ""
    return _plain(name[: found.end(n_parts)])


def _outline(name: str) -> str:
    """What all spellings of an ID have in common. It only picks those worth comparing."""
    return letters(_barcode(name, 1) or _accession(name) or name).lstrip("x")


def _cut(name: str, prefix: str, suffix: str) -> str:
    return name.removeprefix(prefix).removesuffix(suffix)


def _shared_ends(names: list[str]) -> list[tuple[str, str]]:
    """Each prefix and suffix that a program may have put around all the samples' names, the shortest first."""
    suffixes = _shared_suffixes(names)
    prefixes = [suffix[::-1] for suffix in _shared_suffixes([name[::-1] for name in names])]
    ends = [(prefix, suffix) for prefix in prefixes for suffix in suffixes]
    return sorted(ends, key=lambda pair: len("".join(pair)))


def _shared_suffixes(names: list[str]) -> list[str]:
    cuts = [(name[: gap.start()], name[gap.start() :]) for name in names for gap in _SEPARATOR.finditer(name, 1)]
    counts = Counter(suffix for _, suffix in cuts)
    shared = [""]
    for suffix, count in counts.items():
        if count > max(1, len(names) / 2):
            stems = {stem for stem, end in cuts if end == suffix}
            # With both P1_pre and P1_post, neither is simply P1.
            has_rival = any(stem in stems and not (stem + end).endswith(suffix) for stem, end in cuts)
            if not has_rival:
                shared.append(suffix)
    return shared
