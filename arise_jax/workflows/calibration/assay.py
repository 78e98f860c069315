"""What a new assay gives, and so how a calibrated model prepares its values.

The study's preparation stays wherever the data allow it. Each block of a model is settled by itself.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import boxcox_llf

from arise_jax.data.audit.counts import are_counts
from arise_jax.data.preparation.learned import PanelNormaliser
from arise_jax.data.preparation.normalising import BY_MEDIAN, Kind, Normaliser, Normalising
from arise_jax.data.preparation.transform import BY_BLOCK, COUNTS, TRANSFORMS, Step
from arise_jax.model.assessment import marked
from arise_jax.model.new_samples import NewSamples
from arise_jax.model.panel import PanelModel
from arise_jax.support.findings import Action, Audit, Code, Finding
from arise_jax.support.messages import InputError, amount, counted, option, some

# No Ct and no logarithm of an intensity is higher.
_HIGHEST_LOGARITHM = 50.0
# The total of fewer features beside the panel would follow the markers, and not the depth.
_FEWEST_FOR_TOTALS = 20
# The logarithm of a reference feature does not vary by this factor.
_WIDEST_LOGARITHMS = 2.0
_CLEAR_LOG_LIKELIHOOD = 2.0


class Form(Enum):
    AMOUNTS = auto()
    """Counts, intensities or proportions, which references divide."""
    LOGARITHMS = auto()
    """References are subtracted from them."""
    SMALL = auto()
    """Small positive fractions. Most such values are logarithms, but concentrations look the same."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Form":
        known = values[np.isfinite(values)]
        if (known < 0).any():
            return cls.LOGARITHMS
        is_amounts = not 1 < known.max(initial=0) <= _HIGHEST_LOGARITHM or not (known % 1).any()
        return cls.AMOUNTS if is_amounts else cls.SMALL


def _are_symmetric(values: np.ndarray) -> bool:
    """Whether these values are clearly nearer to normal than their logarithms are, so that others may be negative."""
    varying = values[:, np.fmax.reduce(values) > np.fmin.reduce(values)]
    if (varying <= 0).any() or not np.nan_to_num(varying % 1).any():
        return False
    columns = [column[np.isfinite(column)] for column in varying.T]
    return bool(sum(boxcox_llf(1, column) - boxcox_llf(0, column) for column in columns) > _CLEAR_LOG_LIKELIHOOD)


class AssayWishes(NamedTuple):
    """What the user has said of the new assay."""

    ct: bool
    transform: str | None
    reference: list[str] | None


class Block(NamedTuple):
    """The preparation of the panel's features that come from one assay."""

    features: list[str]
    step: str
    columns: list[str]
    """All that a sample must have for it."""
    depth: float | None = None
    normaliser: Normaliser | None = None
    reference: Sequence[str] = ()

    @property
    def transform(self) -> str:
        """Its name among `TRANSFORMS`."""
        if self.normaliser is not None and self.normaliser.kind == "clr":
            return "clr"
        if self.normaliser is not None and self.normaliser.kind == "quotient":
            return "none"
        return "log" if self.step == COUNTS else self.step

    @property
    def uses_median(self) -> bool:
        """Whether it takes a sample's dilution from the median over all common features."""
        return self.normaliser is not None and self.normaliser.method in BY_MEDIAN

    @property
    def uses_totals(self) -> bool:
        return self.transform in ("log-cpm", "clr")

    @property
    def named_reference(self) -> list[str]:
        return [] if self.uses_totals or self.uses_median else list(self.reference)

    @property
    def in_words(self) -> str:
        """It completes "The values are taken …"."""
        n_columns, reference = counted(len(self.columns), "feature"), some(self.reference, 12)
        if self.uses_totals:
            return f"as {'centred log-ratios' if self.transform == 'clr' else 'log2 counts per million'} of {n_columns}"
        if self.uses_median:
            return f"without the dilution that a median over {counted(len(self.reference), 'feature')} gives"
        if self.step == "none":
            return f"less the mean of {reference}" if reference else "as they are"
        return f"as log2 ratios to the geometric mean of {reference}" if reference else "as log2(value + 1)"


def blocks_of(model: PanelModel) -> list[Block]:
    """The model's preparation, block by block."""
    required, references = np.array(model.required_features, object), iter(model.reference_features)
    normalised = [(one, [next(references) for _ in one.normaliser.reference]) for one in model.scaling.normalisers]
    blocks = []
    for step in model.whole_transform.steps_for(len(required)):
        is_own = np.isin(model.panel_columns, step.columns)
        features = [name for name, own in zip(model.features, is_own, strict=True) if own]
        block = Block(features, step.name, required[step.columns].tolist(), step.depth)
        for one, names in normalised:
            if (one.applies & is_own).any():
                block = block._replace(normaliser=one.normaliser, reference=names)
        blocks.append(block)
    return [block for block in blocks if block.features]


def with_blocks(model: PanelModel, blocks: Sequence[Block], zeros_missing: bool) -> PanelModel:
    """The model with that preparation. Its other parts are still on the study's scale."""
    required = pd.Index([name for block in blocks for name in block.columns], dtype=object)
    normalisers = tuple(
        PanelNormaliser(
            normaliser=block.normaliser._replace(reference=required.get_indexer(block.reference)),
            applies=np.isin(model.features, block.features),
        )
        for block in blocks
        if block.normaliser is not None
    )
    steps = tuple(Step(block.step, required.get_indexer(block.columns), block.depth) for block in blocks)
    transforms = {block.transform for block in blocks}
    return replace(
        model,
        required_features=required.tolist(),
        reference_features=[name for block in blocks for name in block.reference],
        transform=transforms.pop() if len(transforms) == 1 else BY_BLOCK,
        zeros_missing=zeros_missing,
        steps=steps if len(steps) > 1 or steps[0].name == COUNTS else (),
        scaling=replace(model.scaling, normalisers=normalisers),
    )


def is_on_scale(model: PanelModel, X: pd.DataFrame) -> bool:
    """Whether the model would give most of these samples a call as they are."""
    familiarity = model.familiarity
    assert familiarity is not None
    if not set(model.required_features) <= set(X.columns):
        return False
    values, marks, _ = NewSamples(X).panel(model, familiarity)
    is_off = familiarity.is_off_scale(values, model.is_logged, familiarity.scale)
    return bool((is_off | marked(marks, Code.OFF_SCALE, len(X))).mean() < 0.5)


def new_blocks(model: PanelModel, X: pd.DataFrame, wishes: AssayWishes, fits: bool, audit: Audit) -> list[Block]:
    """The preparation for the known samples X, whose gaps are NaN. `fits` is what `is_on_scale` says of them."""
    if wishes.transform not in (None, *TRANSFORMS):
        raise InputError(f"{option('transform')} must be one of {some(TRANSFORMS)}, not {wishes.transform!r}.")
    if wishes.ct and wishes.transform not in (None, "none"):
        raise InputError(f"Ct values are logarithms already, so {option('ct')} takes no {option('transform')}.")
    if wishes.reference and wishes.transform == "clr":
        raise InputError(f"{option('reference')} cannot go with the CLR, which is a normalisation itself.")
    assert model.familiarity is not None
    landmarks, old = pd.DataFrame(model.familiarity.scale.landmarks, columns=model.features), blocks_of(model)
    blocks = []
    for block, named in zip(old, _references_by_block(old, wishes.reference), strict=True):
        had_amounts = block.step != "none" or Form.of(landmarks[block.features].to_numpy()) is Form.AMOUNTS
        known = _Known(X, block, is_only_block=len(old) == 1, is_on_scale=fits, had_amounts=had_amounts)
        new = known.new_block(wishes._replace(reference=named), audit)
        is_changed = new.in_words != block.in_words and not (new.uses_median and block.uses_median)
        if is_changed and wishes.transform is None and named is None:
            found = f"The study took its values {block.in_words}, which these data do not allow."
            response = (
                f"They are taken {new.in_words}. Say otherwise with {option('transform')} or {option('reference')}."
            )
            audit.note(Finding(Code.OTHER_ASSAY, Action.MENDED, found, response, features=tuple(block.features)))
        blocks.append(new)
    return blocks


def may_take_totals(model: PanelModel, X: pd.DataFrame, transform: str | None) -> bool:
    """Whether features that the model does not know could give the depth of samples that have these values."""
    [block, *others] = blocks_of(model)
    if others or block.uses_totals or block.uses_median:
        return False
    is_new_counts = transform is None and block.step == "none" and Form.of(X.to_numpy()) is Form.AMOUNTS
    return is_new_counts or transform in ("log-cpm", "clr")


def _references_by_block(blocks: Sequence[Block], named: list[str] | None) -> list[list[str] | None]:
    """A reference feature serves the block that had it, or else the one whose names begin alike, as BLOCK:NAME."""
    if not named or len(blocks) == 1:
        return [named] * len(blocks)
    found: list[list[str]] = [[] for _ in blocks]
    openings = [_opening(block.features[0]) for block in blocks]
    for name in named:
        places = [place for place, block in enumerate(blocks) if name in block.columns]
        places = places or [place for place, opening in enumerate(openings) if opening == _opening(name)]
        if len(places) != 1:
            raise InputError(
                f"The panel has several blocks, and it is unclear which of them the reference feature {name!r} "
                f"serves. Normalise that block's values yourself, and leave {name!r} out of {option('reference')}."
            )
        found[places[0]].append(name)
    return [names or None for names in found]


def _opening(name: str) -> str:
    return name.partition(":")[0] if ":" in name else ""


class _Known(NamedTuple):
    """The known samples, beside one block of the model."""

    X: pd.DataFrame
    old: Block
    is_only_block: bool
    is_on_scale: bool
    had_amounts: bool
    """Whether the study's input held counts, intensities or proportions."""

    def new_block(self, wishes: AssayWishes, audit: Audit) -> Block:
        reference = self._present(self.old.named_reference) if wishes.reference is None else wishes.reference
        transform = wishes.transform or self._transform(wishes, reference)
        is_as_before = transform == self.old.transform and reference == self.old.named_reference
        if is_as_before and self._has_all and (self.is_on_scale or self.old.uses_totals) and not wishes.ct:
            return self.old
        if wishes.ct and np.nanmedian(self._values(self.old.features)) > _HIGHEST_LOGARITHM:
            raise InputError(f"The values are too high to be Ct values. Leave out {option('ct')}.")
        if reference:
            return self._against(reference, "difference" if transform == "none" else "ratio", wishes.ct)
        if transform in ("log-cpm", "clr"):
            return self._with_totals(transform)
        if wishes.reference is None and not wishes.ct and (by_median := self._by_median(transform)):
            return by_median
        if wishes.reference is None:
            audit.note(self._unnormalised(transform))
        return Block(self.old.features, transform, self.old.features)

    @property
    def _has_all(self) -> bool:
        return len(self._present(self.old.columns)) == len(self.old.columns)

    def _present(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self.X.columns]

    def _values(self, names: Sequence[str]) -> np.ndarray:
        return self.X[list(names)].to_numpy()

    def _transform(self, wishes: AssayWishes, reference: list[str]) -> str:
        """The transform where the user has named none."""
        if wishes.ct:
            return "none"
        if self.is_on_scale and wishes.reference is None:
            return self.old.transform
        if not self._are_amounts(reference):
            return "none"
        if self.old.transform == "none" and self.had_amounts and reference == self.old.named_reference:
            return "none"
        if self.old.step == "none" and not reference and _are_symmetric(self._values(self.old.features)):
            return "none"
        if wishes.reference is not None or reference or len(self._pool()) < len(self.old.features) + _FEWEST_FOR_TOTALS:
            return "log"
        if self.old.uses_totals:
            return self.old.transform
        return "log-cpm" if self.old.step == "none" and are_counts(self._values(self._pool())) else "log"

    def _are_amounts(self, reference: list[str]) -> bool:
        values = self._values([*self._present(self.old.columns), *reference])
        form = Form.of(values)
        if form is not Form.SMALL:
            return form is Form.AMOUNTS
        if self.is_on_scale:
            return self.had_amounts
        if np.allclose(np.nansum(values, axis=1), 100, rtol=0.01):
            return True
        of_reference = self.X[reference]
        if (of_reference.max() > _WIDEST_LOGARITHMS * of_reference.min()).any():
            raise InputError(
                f"The values run from {amount(np.nanmin(values))} to {amount(np.nanmax(values))}, and could be either "
                f"amounts, which reference features divide, or logarithms, from which they are subtracted. Give "
                f"{option('transform', 'log')} for amounts, or {option('transform', 'none')} for logarithms."
            )
        return False

    def _pool(self) -> list[str]:
        """The features over which a sample's total can be taken."""
        shared = self._present(self.old.columns)
        is_enough = self.old.uses_totals and len(shared) >= len(self.old.features) + _FEWEST_FOR_TOTALS
        return shared if is_enough or not self.is_only_block else self.X.columns.tolist()

    def _against(self, reference: list[str], kind: Kind, is_ct: bool) -> Block:
        features, values = self.old.features, self._values(reference)
        is_measured = np.isfinite(values) if kind == "difference" else values > 0
        if not is_measured.any(axis=0).all():
            unmeasured = some(np.array(reference)[~is_measured.any(axis=0)])
            raise InputError(
                f"The reference feature {unmeasured} is 0 or missing in every known sample. Name others with "
                f"{option('reference')}."
            )
        everyone = np.arange(len(reference))
        normaliser = Normalising(kind, everyone, everyone).learn(values, is_measured.any(axis=0))
        levels = normaliser.levels
        if is_ct:
            # With levels that add up to 0, the result is the ΔCt that a technician knows.
            levels = (levels - levels.mean()).round(2)
            levels[-1] = round(0 - levels[:-1].sum(), 2)
        step, columns = "none" if kind == "difference" else COUNTS, list(dict.fromkeys([*features, *reference]))
        return Block(features, step, columns, None, normaliser._replace(levels=levels), reference)

    def _with_totals(self, transform: str) -> Block:
        features, pool = self.old.features, self._pool()
        if transform == "log-cpm":
            return Block(features, transform, pool)
        common = self._present(self.old.reference) if self.old.transform == "clr" else []
        common = common if len(common) >= _FEWEST_FOR_TOTALS else pool
        normaliser = Normalising("clr", np.arange(len(common))).learn(self._values(common), np.ones(len(common), bool))
        return Block(features, COUNTS, list(dict.fromkeys([*features, *common])), None, normaliser, common)

    def _by_median(self, transform: str) -> Block | None:
        """The study's normalisation with a new profile, if the data have enough of its features."""
        features, shared = self.old.features, self._present(self.old.reference)
        n_needed = min(len(self.old.reference), len(features) + _FEWEST_FOR_TOTALS)
        if self.old.normaliser is None or not self.old.uses_median or len(shared) < n_needed:
            return None
        values, kind = self._values(shared), self.old.normaliser.kind
        if transform == "log":
            kind = "ratio"
        elif self._are_amounts([]):
            kind = "quotient"
        elif kind != "logged ratio" or (values < 0).any():
            kind = "difference"
        normalising = Normalising(kind, np.arange(len(shared)), method=self.old.normaliser.method)
        normaliser = normalising.learn(values, np.ones(len(shared), bool))
        reference = [shared[position] for position in normaliser.reference]
        step, columns = COUNTS if kind == "ratio" else "none", list(dict.fromkeys([*features, *reference]))
        return Block(features, step, columns, None, normaliser, reference)

    def _unnormalised(self, transform: str) -> Finding | None:
        """What to say if the study allowed for the amount of material in a sample, and the new assay cannot."""
        way_on = (
            f"Name the new assay's reference features with {option('reference')}, unless the values are normalised."
        )
        if self.old.named_reference:
            found = f"The study measured its panel against {some(self.old.reference, 12)}, which the data lack."
            return Finding(Code.NO_REFERENCE, Action.STOPPED, found, way_on, features=tuple(self.old.reference))
        lacks_depth = self.old.uses_totals and transform == "log" and np.nanmax(self._values(self.old.features)) > 1
        if lacks_depth or self.old.uses_median:
            found = (
                f"The data have too few features to give each sample's {'depth' if lacks_depth else 'dilution'}, so a "
                "sample with more material seems to have more of every marker."
            )
            return Finding(Code.NO_REFERENCE, Action.DOUBTED, found, way_on)
        return None
