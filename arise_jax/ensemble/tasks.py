"""Spreading an ensemble's many small fits over workers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from arise_jax.support.cautions import Caution, caution, collecting
from arise_jax.support.threads import single_threaded_libraries

Result = TypeVar("Result")


class Workers(NamedTuple):
    n_jobs: int | None
    verbose: bool

    def run(self, title: str, tasks: Sequence[tuple[str, Callable[[], Result]]]) -> list[Result]:
        """Each task comes with the name that its cautions are to bear."""
        outcomes = Parallel(self.n_jobs, return_as="generator")(delayed(_observed)(work) for _, work in tasks)
        shown = tqdm(outcomes, title, len(tasks), disable=not self.verbose)
        results = []
        for (result, cautions), (name, _) in zip(shown, tasks, strict=True):
            results.append(result)
            for message, category in cautions:
                caution(f"{name}: {message}", category)
        return results


def _observed(work: Callable[[], Result]) -> tuple[Result, list[Caution]]:
    cautions: list[Caution] = []
    with collecting(cautions), single_threaded_libraries():
        return work(), cautions
