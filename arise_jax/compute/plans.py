"""Fits written as plans, so that one description serves a single fit and a batch of folds.

A plan is a generator. Where it needs heavy work it yields a request, and gets the answer back. Plans that run side by
side have their like requests served together, which is how many folds come to share a kernel call.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Generator, Hashable, Sequence
from typing import Any, Self, TypeAlias, TypeVar

from arise_jax.compute.runtime import Runtime

Result = TypeVar("Result")


class Request(ABC):
    def batch_key(self) -> Hashable:
        """Requests of one type are served together if their keys are equal."""
        return None

    @classmethod
    @abstractmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]: ...


Plan: TypeAlias = Generator[Request, Any, Result]


def run_plan(plan: Plan[Result], runtime: Runtime) -> Result:
    [outcome] = run_plans([plan], runtime)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def run_plans(plans: Sequence[Plan[Result]], runtime: Runtime) -> list[Result | Exception]:
    """Each plan's result, or the error that ended it. One plan's failure leaves the others running."""
    outcomes: dict[int, Result | Exception] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(plans)))
    while answers:
        batches: dict[Hashable, dict[int, Request]] = defaultdict(dict)
        for number in sorted(answers):
            answer, plan = answers.pop(number), plans[number]
            try:
                request = plan.throw(answer) if isinstance(answer, Exception) else plan.send(answer)
                batches[type(request), request.batch_key()][number] = request
            except StopIteration as end:
                outcomes[number] = end.value
            except Exception as error:
                outcomes[number] = error
        for batch in batches.values():
            answers.update(zip(batch, _serve(list(batch.values()), runtime), strict=True))
    return [outcomes[number] for number in range(len(plans))]


def _serve(requests: list[Request], runtime: Runtime) -> list[Any]:
    try:
        return type(requests[0]).serve(requests, runtime)
    except Exception as error:
        if len(requests) == 1:
            return [error]
    # One at a time, to find whose request it was.
    return [answer for request in requests for answer in _serve([request], runtime)]
