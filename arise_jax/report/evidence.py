"""The figures that only some studies have."""

from typing import Any

from arise_jax.report.style import colour


def draw_decision_curve(ax: Any, result: Any) -> None:
    curve = result.decision_curve
    ax.plot(curve.index, curve["panel"], color=colour(0), lw=2, label="Act on the panel's risk")
    ax.plot(curve.index, curve["act_on_all"], color=colour(1), lw=1, label="Act on all")
    ax.plot(curve.index, curve["act_on_none"], ":", color="0.4", label="Act on none")
    highest = curve.to_numpy().max()
    ax.set(xlabel="Risk at which one would act", ylabel="Net benefit", xlim=(0, 1), ylim=(-highest / 8, 1.05 * highest))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def draw_learning_curve(ax: Any, result: Any) -> None:
    curve = result.learning_curve
    ax.fill_between(curve.index, curve["lower"], curve["upper"], color=colour(0), alpha=0.15, lw=0)
    ax.plot(curve.index, curve["estimate"], "o-", color=colour(0))
    ax.axhline(1 / len(result.classes), ls=":", color="0.4")
    ax.set(xlabel="Training samples", ylabel="Held-out balanced accuracy", ylim=(None, 1.01))
    ax.locator_params("x", integer=True)
