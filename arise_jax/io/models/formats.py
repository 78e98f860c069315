"""What `model.json` holds. One schema reads every format, so a field that a later format adds needs a default."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, PositiveInt, model_validator

from arise_jax.classifiers.linear import FittedDiscriminant, LinearOnView
from arise_jax.classifiers.plain import n_margins
from arise_jax.data.outcomes.regression import AnyRegression
from arise_jax.io.models.preprocessing import Preprocessing, StoredTerm, require_distinct
from arise_jax.model.familiarity import Familiarity
from arise_jax.model.members.conversion import AnyPlain
from arise_jax.model.sites import SiteRule
from arise_jax.support.schema import Matrix, PositiveVector, Probability, Stored, Vector
from arise_jax.support.wording import some

FORMAT_VERSION = 3

Label = str | bool | int | FiniteFloat


class Version(Stored):
    format_version: PositiveInt


class Curve(Stored):
    slope: FiniteFloat
    intercept: FiniteFloat


class StoredLogistic(Stored):
    kind: Literal["logistic"] = "logistic"
    coefficients: Matrix
    intercepts: Vector
    calibration: list[Curve]

    def check(self, n_features: int, n_classes: int) -> None:
        rows = n_margins(n_classes)
        self.require_shapes({"coefficients": (rows, n_features), "intercepts": (rows,)})
        _require_curves(self.calibration, n_classes)


class StoredEnsemble(Stored):
    kind: Literal["apdhe"] = "apdhe"
    calibration: Annotated[dict[str, list[Curve]], Field(min_length=1)]
    """Of every member, in their order."""
    members: dict[str, AnyPlain] = Field(default_factory=dict)
    skops_sha256: str | None = None
    """Of the file with the members that are not in `members`. In format 1 that is all of them."""

    def check(self, n_features: int, n_classes: int) -> None:
        for curves in self.calibration.values():
            _require_curves(curves, n_classes)
        for name, member in self.members.items():
            try:
                member.check(n_features, n_classes)
            except ValueError as error:
                raise ValueError(f"in member {name!r}, {error}") from error
        unpaired = self.members.keys() - self.calibration.keys()
        if self.skops_sha256 is None:
            unpaired |= self.calibration.keys() - self.members.keys()
        if unpaired:
            raise ValueError(f"{some(sorted(unpaired))} must be in both members and calibration")


class StoredClinical(Stored):
    terms: Annotated[list[StoredTerm], Field(min_length=1)]
    alone: Matrix
    with_panel: Matrix
    threshold: Probability | None

    def check(self, n_classes: int) -> None:
        width = 1 + sum(len(term.centre) for term in self.terms)
        self.require_shapes({"alone": (n_classes, width), "with_panel": (n_classes, width + n_classes)})
        if (self.threshold is None) == (n_classes == 2):
            raise ValueError("the clinical model needs a threshold for two classes, and none for more")


class StoredPanel(Version):
    """What the models of all outcomes have."""

    written_by: dict[str, str] = Field(default_factory=dict)
    from_format_2: bool = False
    """Whether it was first saved in that format, whose fitted parts hold the training values."""
    features: Annotated[list[str], Field(min_length=1)]
    preprocessing: Preprocessing
    familiarity: Familiarity | None = None
    site_rule: SiteRule | None = None
    """With one, the file also has `standardised`: a whole model of the same panel, for a standardised site."""
    required_features: list[str]

    @model_validator(mode="after")
    def _check_panel(self) -> Self:
        for name in ("features", "required_features"):
            require_distinct(name, getattr(self, name))
        reference = [name for normaliser in self.preprocessing.normalisers for name in normaliser.reference]
        if not {*self.features, *reference} <= set(self.required_features):
            raise ValueError("some of its features are not among its required_features")
        stepped = sorted(column for step in self.preprocessing.steps for column in step.columns)
        if stepped and stepped != list(range(len(self.required_features))):
            raise ValueError("each of its required_features must be in one of its steps")
        if self.site_rule is not None:
            self.site_rule.check(len(self.features))
        self.preprocessing.check(len(self.features))
        return self


class StoredClinicalRegressions(Stored):
    terms: Annotated[list[StoredTerm], Field(min_length=1)]
    alone: AnyRegression
    with_panel: AnyRegression


class StoredScoreModel(StoredPanel):
    """For survival or a quantity."""

    score: LinearOnView
    calibration: AnyRegression
    familiarity: Familiarity
    clinical: StoredClinicalRegressions | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.score.check(len(self.features), 1)
        self.calibration.check(1)
        self.familiarity.check(len(self.features), 2)
        if self.clinical is not None:
            width = sum(len(term.centre) for term in self.clinical.terms)
            self.clinical.alone.check(width)
            self.clinical.with_panel.check(width + 1)
            if not self.calibration.kind == self.clinical.alone.kind == self.clinical.with_panel.kind:
                raise ValueError("its regressions are not all of one kind")
        return self


class StoredModel(StoredPanel):
    """For classes."""

    classes: Annotated[list[Label], Field(min_length=2)]
    positive_class: Label | None
    threshold: Probability | None
    prior: PositiveVector
    classifier: Annotated[StoredLogistic | StoredEnsemble | FittedDiscriminant, Field(discriminator="kind")]
    clinical: StoredClinical | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        n_features, n_classes = len(self.features), len(self.classes)
        require_distinct("classes", self.classes)
        if n_classes == 2 and (self.threshold is None or self.positive_class not in self.classes):
            raise ValueError("two classes need a threshold, and one of them as positive_class")
        if n_classes > 2 and (self.threshold, self.positive_class) != (None, None):
            raise ValueError("more than two classes have no threshold and no positive_class")
        self.require_shapes({"prior": (n_classes,)})
        self.classifier.check(n_features, n_classes)
        if self.familiarity is not None:
            self.familiarity.check(n_features, n_classes)
        if self.clinical is not None:
            self.clinical.check(n_classes)
        return self


def _require_curves(curves: Sequence[Curve], n_classes: int) -> None:
    if len(curves) != n_margins(n_classes):
        raise ValueError(f"a calibration must hold {n_margins(n_classes)} curves, not {len(curves)}")
