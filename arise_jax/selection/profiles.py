"""The fifteen profiles of the published method."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from arise_jax.kernels.components import COMPONENTS
from arise_jax.kernels.profile import Profile
from arise_jax.support.errors import InputError

_MIXED = {
    # POS, Fisher, SNR, Welch, Bhattacharyya, AUC, MI; then α, λ0, decay, η and screen
    "balanced": ((16, 14, 12, 12, 10, 12, 12), 0.25, 0.18, 0.55, 0.08, 0.90),
    "location_shift": ((8, 20, 18, 22, 10, 8, 6), 0.28, 0.12, 0.55, 0.06, 0.75),
    "distributional": ((25, 10, 6, 8, 20, 18, 7), 0.25, 0.22, 0.50, 0.14, 1),
    "nonlinear": ((6, 8, 5, 7, 8, 8, 28), 0.20, 0.08, 0.65, 0.08, 1),
    "stability_first": ((1, 1, 1, 1, 1, 1, 1), 0.42, 0.18, 0.55, 0.12, 0.90),
    "diversity_first": ((12, 12, 10, 12, 10, 12, 14), 0.32, 0.28, 0.45, 0.12, 1),
    "low_redundancy": ((18, 15, 12, 12, 10, 13, 10), 0.22, 0.05, 0.70, 0.04, 0.75),
    "maximin": ((15, 12, 10, 12, 12, 14, 13), 0.35, 0.15, 0.55, 0.18, 1),
}

PROFILES: Mapping[str, Profile] = MappingProxyType(
    {
        name: Profile(weights, stability=alpha, redundancy=penalty, decay=decay, coverage=eta, screen=screen)
        for name, (weights, alpha, penalty, decay, eta, screen) in _MIXED.items()
    }
    | {
        f"pure_{name}": Profile({name: 1}, stability=0, redundancy=0, decay=0, coverage=0, screen=1)
        for name in COMPONENTS
    }
)
"""The profiles by name, in the order that breaks the race's last ties."""


def find_profile(profile: str | Profile) -> Profile:
    if isinstance(profile, Profile):
        return profile
    if not isinstance(profile, str) or profile not in PROFILES:
        raise InputError(f"Unknown profile {profile!r}. Use 'race', a Profile, or one of {', '.join(PROFILES)}.")
    return PROFILES[profile]


def find_entrants(entrants: Sequence[str] | Mapping[str, str | Profile] | None) -> dict[str, Profile]:
    if entrants is None:
        return dict(PROFILES)
    if isinstance(entrants, Mapping) and entrants:
        return {name: find_profile(profile) for name, profile in entrants.items()}
    if isinstance(entrants, list | tuple) and entrants and all(isinstance(name, str) for name in entrants):
        return {name: find_profile(name) for name in entrants}
    raise InputError(f"race_profiles must be a list of profile names or a dict of named Profiles, not {entrants!r}.")
