"""Fits written as plans, so that one description serves a single fit and a batch of folds.

A plan is a generator. Where it needs heavy work it yields a request, and gets the answer back. Plans that run side by
side have their like requests served together, which is how many folds come to share a kernel call.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

from arise_jax.compute.runtime import Runtime
from arise_jax.support.cautions import Caution, collecting, pass_on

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
                request = _advance(plan, answer)
                batches[type(request), request.batch_key()][number] = request
            except StopIteration as end:
                outcomes[number] = end.value
            except Exception as error:
                outcomes[number] = error
        for batch in batches.values():
            answers.update(zip(batch, _serve(list(batch.values()), runtime), strict=True))
    return [outcomes[number] for number in range(len(plans))]


def side_by_side(plans: Sequence[Plan[Result]]) -> Plan[list[Result]]:
    """Within a plan: run several others together, and return their results."""
    return (yield from shared({object(): plan for plan in plans}))


def shared(plans: Mapping[Hashable, Plan[Result]]) -> Plan[list[Result]]:
    """As `side_by_side`; but of the plans that are asked for at the same time under one key, only one is run."""
    results = []
    for outcome, cautions in (yield _Subplans(plans)):
        pass_on(cautions)
        if isinstance(outcome, Exception):
            raise outcome
        results.append(outcome)
    return results


def collecting_from(plan: Plan[Result], cautions: list[Caution]) -> Plan[Result]:
    """The same plan, with its cautions appended to the list. Other plans run between its steps, and keep theirs."""
    answer = None
    while True:
        try:
            with collecting(cautions):
                request = _advance(plan, answer)
        except StopIteration as end:
            return end.value
        try:
            answer = yield request
        except Exception as error:
            answer = error


@dataclass(frozen=True)
class _Subplans(Request):
    """For each plan, its result or its error, and its cautions."""

    plans: Mapping[Hashable, Plan[Any]]

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        distinct = {key: plan for request in requests for key, plan in request.plans.items()}
        cautions: dict[Hashable, list[Caution]] = {key: [] for key in distinct}
        plans = [collecting_from(plan, cautions[key]) for key, plan in distinct.items()]
        outcomes = dict(zip(distinct, run_plans(plans, runtime), strict=True))
        return [[(outcomes[key], cautions[key]) for key in request.plans] for request in requests]


def _advance(plan: Plan[Result], answer: object) -> Request:
    return plan.throw(answer) if isinstance(answer, Exception) else plan.send(answer)


def _serve(requests: list[Request], runtime: Runtime) -> list[Any]:
    try:
        return type(requests[0]).serve(requests, runtime)
    except Exception as error:
        if len(requests) == 1:
            return [error]
    # One at a time, to find whose request it was.
    return [answer for request in requests for answer in _serve([request], runtime)]
