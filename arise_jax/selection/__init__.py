"""The selectors. A study, a benchmark's configuration, the help and the report all read the one table here."""

from dataclasses import dataclass, field

from arise_jax.support.catalogue import Listed

AUTO = "auto"
"""The name for our most accurate selector of each outcome: the first in the table that is our own and suits it."""

_ARISE_PAPER = ("Khan, Ali, Gul and Aldahmani. arXiv 2608.14866. For ARISE and its component scores.",)
_FILTERS = ("pos", "fisher", "snr", "welch", "bhattacharyya", "rank_auc", "mi")


@dataclass(frozen=True, kw_only=True)
class ListedSelector(Listed):
    settings: dict[str, str] = field(default_factory=dict)
    """The parameters that tell it from other lines with the same class."""
    papers: tuple[str, ...] = ()
    is_our_own: bool = False
    """Whether the report must say that it has had no peer review."""
    is_linear: bool = False
    """Whether it uses values that are standardised within sites only linearly. Any other gets their ties broken."""
    is_compared: bool = False
    """Whether a study runs it beside the user's choice."""


def _our_own(home: str, title: str) -> ListedSelector:
    return ListedSelector(home, title, is_our_own=True, is_linear=True, is_compared=True)


def _filter(component: str) -> ListedSelector:
    is_snr = component == "snr"
    return ListedSelector(
        "arise_jax.selection.filters:FilterSelector",
        "SNR filter" if is_snr else f"{component} filter",
        settings={"method": component},
        papers=_ARISE_PAPER,
        is_compared=is_snr,
    )


SELECTORS = {
    "arise": ListedSelector("arise_jax.selection.arise:ARISESelector", "ARISE", papers=_ARISE_PAPER, is_compared=True),
    "pair-error": _our_own("arise_jax.selection.pair_error:PairErrorSelector", "Pair error"),
    "correlation": _our_own("arise_jax.selection.correlation:CorrelationPathSelector", "Correlation path"),
    **{component.replace("_", "-"): _filter(component) for component in _FILTERS},
}
"""By the names that users give. The first that suits an outcome is its default."""
