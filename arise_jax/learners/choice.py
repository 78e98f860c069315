"""From a user's `classifier` to a learner in the table."""

from typing import Any

from arise_jax.data.outcomes.base import Outcome
from arise_jax.learners import LEARNERS
from arise_jax.learners.base import Learner
from arise_jax.selection.methods import require_suited
from arise_jax.support.catalogue import offered
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import some


def learner_for(classifier: Any, outcome: Outcome) -> tuple[str, Learner]:
    """The learner for a name or an estimator, or with None the outcome's default; and before it, its title."""
    for name, line in LEARNERS.items():
        kind: type[Learner] = line.load()
        if classifier is None:
            learner = kind() if isinstance(outcome, kind.outcomes) else None
        elif isinstance(classifier, str):
            learner = kind() if classifier == name and line.is_offered else None
        else:
            learner = kind.of(classifier)
        if learner is None:
            continue
        require_suited(f"That {option('classifier')}", kind.outcomes, type(outcome), "Leave it out.")
        return learner.title(line.title), learner
    if classifier is None:
        raise InputError(f"None of the learners suits a {outcome.kind} outcome.")
    raise InputError(
        f"{option('classifier')} must be one of {some(offered(LEARNERS))}, or in Python an instance of a scikit-learn "
        f"classifier, not {classifier!r}."
    )
