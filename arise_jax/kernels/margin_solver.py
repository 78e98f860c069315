"""The dual problems of many support vector machines, solved side by side.

This is sequential minimal optimisation with second-order choice of pairs (Fan, Chen and Lin, JMLR 6, 2005). Where it
stops depends on the pairs chosen on the way, and rounding decides between some. So it rounds as libsvm does, on every
device: the kernel is held in single precision, and no product is fused into a sum.
"""

from typing import NamedTuple

from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.portable import first_highest, library_of, unfused, until_settled, with_values

_LEAST_CURVATURE = 1e-12


class Solutions(NamedTuple):
    """A sample's margin is its kernel values times `coefficients`, plus the intercept."""

    coefficients: Float[Array, "problem member"]
    intercepts: Float[Array, " problem"]
    settled: Bool[Array, " problem"]


class _Duals(NamedTuple):
    coefficients: Float[Array, "problem member"]
    residuals: Float[Array, "problem member"]
    """Each member's sign, less its margin without the intercept."""
    bounds: Float[Array, "problem member"]
    rise_bar: Float[Array, "problem member"]
    """Infinite where the coefficient cannot rise, and otherwise 0. Adding a bar is faster than masking."""
    fall_bar: Float[Array, "problem member"]
    members: Int[Array, "problem member"]
    matrix: Int[Array, " problem"]
    settled: Bool[Array, " problem"]


def solve_duals(
    kernels: Float[Array, "matrix sample sample"],
    matrix: Int[Array, " problem"],
    members: Int[Array, "problem member"],
    bounds: Float[Array, "problem member"],
    tolerance: Float[Array, ""],
) -> Solutions:
    """Each problem is on some `members` of one `matrix` of kernel values, whose diagonal is 1.

    A member's coefficient lies between 0 and its entry of `bounds`: its cost times the sign of its class, or 0 for
    padding. Of equally good members the first is taken. A problem that takes unusually long is left unsettled.
    """
    xp, n_samples = library_of(kernels), kernels.shape[1]
    cells = kernels.astype(xp.float32).ravel()

    def kernel_rows(duals: _Duals, samples: Int[Array, " problem"]) -> Float[Array, "problem member"]:
        starts = (duals.matrix * n_samples + samples) * n_samples
        return cells.take(starts[:, None] + duals.members, mode="clip").astype(bounds.dtype)

    def step(duals: _Duals) -> _Duals:
        problem = xp.arange(len(duals.settled))
        rising = first_highest(duals.residuals - duals.rise_bar)
        violations = duals.residuals[problem, rising][:, None] - (duals.residuals + duals.fall_bar)
        settled = violations.max(axis=1) < tolerance

        rising_row = kernel_rows(duals, duals.members[problem, rising])
        curvatures = xp.maximum(2 - 2 * rising_row, _LEAST_CURVATURE)
        falling = first_highest(violations * xp.abs(violations) / curvatures)
        falling_row = kernel_rows(duals, duals.members[problem, falling])

        pair = problem, xp.asarray([rising, falling])
        before, pair_bounds = duals.coefficients[pair], duals.bounds[pair]
        moved = _moved(before, pair_bounds, violations[problem, falling] / curvatures[problem, falling])
        after = xp.where(settled, before, moved)
        rise, fall = (after - before)[:, :, None]
        rise_bar, fall_bar = _bars(after, pair_bounds)
        return duals._replace(
            coefficients=with_values(duals.coefficients, pair, after),
            residuals=duals.residuals - (unfused(rising_row * rise) + unfused(falling_row * fall)),
            rise_bar=with_values(duals.rise_bar, pair, rise_bar),
            fall_bar=with_values(duals.fall_bar, pair, fall_bar),
            settled=settled,
        )

    zeros = xp.zeros_like(bounds)
    start = _Duals(zeros, xp.sign(bounds), bounds, *_bars(zeros, bounds), members, matrix, xp.zeros(len(matrix), bool))
    # Usual problems take about one step for each member. This allows eight, and some more for the smallest.
    duals = until_settled(step, start, most_rounds=members.shape[1] // 2 + 8)
    return Solutions(duals.coefficients, _intercepts(duals), duals.settled)


def _moved(
    before: Float[Array, "2 problem"], bounds: Float[Array, "2 problem"], distance: Float[Array, " problem"]
) -> Float[Array, "2 problem"]:
    """The first coefficient rises and the second falls by that distance, or until one of them meets its bound."""
    xp, total = library_of(before), before[0] + before[1]
    risen, fallen = before[0] + distance, before[1] - distance
    ceiling, floor = xp.maximum(bounds[0], 0), xp.minimum(bounds[1], 0)
    ceiling_is_nearer = total > ceiling + floor
    at_ceiling = ceiling_is_nearer & (risen > ceiling)
    at_floor = ~ceiling_is_nearer & (fallen < floor)
    return xp.asarray(
        [
            xp.where(at_ceiling, ceiling, xp.where(at_floor, total - floor, risen)),
            xp.where(at_ceiling, total - ceiling, xp.where(at_floor, floor, fallen)),
        ]
    )


def _bars(coefficients: Float[Array, "*shape"], bounds: Float[Array, "*shape"]) -> tuple[Array, Array]:
    xp = library_of(coefficients)
    can_rise, can_fall = coefficients < xp.maximum(bounds, 0), coefficients > xp.minimum(bounds, 0)
    zeros = xp.zeros_like(coefficients)
    return xp.where(can_rise, zeros, xp.inf), xp.where(can_fall, zeros, xp.inf)


def _intercepts(duals: _Duals) -> Float[Array, " problem"]:
    """The mean residual of the members between their bounds; without any, the middle of the range that is left."""
    xp = library_of(duals.residuals)
    is_free = duals.rise_bar + duals.fall_bar == 0
    mean = (duals.residuals * is_free).sum(axis=1) / xp.maximum(is_free.sum(axis=1), 1)
    middle = ((duals.residuals - duals.rise_bar).max(axis=1) + (duals.residuals + duals.fall_bar).min(axis=1)) / 2
    return xp.where(is_free.any(axis=1), mean, middle)
