"""How often new samples' times are taken for other units, when they are and when they are not.

    python -m bench.time_units FOLDER_OF_NPZ

Each set is cut in halves 40 times. One half gives a baseline hazard, and the other is the new cohort. Its times are
multiplied by a factor; or the follow-up of one half is cut short, which changes no units.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from arise_jax.data.outcomes.survival import CoxRegression, Survival

FACTORS = {
    "the same": 1,
    "months and weeks": 4.35,
    "weeks and days": 7,
    "years and months": 12,
    "months and days": 30.4,
}
_HALVINGS = 40


def cut_short(outcome: Survival, share: float) -> Survival:
    end = share * outcome.time.max()
    return replace(outcome, time=outcome.time.clip(max=end), event=outcome.event & (outcome.time <= end))


def regression_of(outcome: Survival, rng: np.random.Generator) -> CoxRegression:
    """On a score that follows the outcome about as well as a useful panel's does."""
    score = outcome.target + 1.5 * rng.normal(size=len(outcome))
    return CoxRegression.fit(score[:, None], replace(outcome, horizon=np.median(outcome.time[outcome.event])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    rng, stops = np.random.default_rng(0), defaultdict(list)
    for file in sorted(parser.parse_args().folder.glob("*.npz")):
        with np.load(file) as stored:
            whole = Survival(stored["time"].astype(float), stored["event"].astype(bool), 0.0)
        for _ in range(_HALVINGS):
            study, new = map(whole.take, np.array_split(rng.permutation(len(whole)), 2))
            fitted = regression_of(study, rng)
            for name, factor in FACTORS.items():
                stops[name] += [
                    fitted.is_in_other_units(replace(new, time=new.time * one)) for one in (factor, 1 / factor)
                ]
            stops["the same, followed a quarter as long"].append(fitted.is_in_other_units(cut_short(new, 0.25)))
            stops["the same, followed four times as long"].append(
                regression_of(cut_short(study, 0.25), rng).is_in_other_units(new)
            )
    for name, stopped in stops.items():
        print(f"{name:40}{np.mean(stopped):6.1%} of {len(stopped)}")


if __name__ == "__main__":
    main()
