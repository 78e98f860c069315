"""What a model remembers of its calibration for a new site or assay."""

from dataclasses import field

from pydantic import PositiveInt

from arise_jax.support.catalogue import Description
from arise_jax.support.messages import counted, in_words
from arise_jax.support.schema import Stored

_MOST_NAMED = 40


class Calibration(Stored):
    n_samples: PositiveInt
    n_patients: PositiveInt
    """The known samples, and their patients, each of whom counted once."""
    class_sizes: dict[str, PositiveInt] = field(default_factory=dict)
    """How many patients were of each class, if the outcome has classes."""
    ct: bool = False
    """Whether the model takes Ct values, and so with reference features ΔCt."""
    is_mirrored: bool = False
    """Whether its values run against the study's, as Ct values do against amounts."""
    checks_direction: bool = True
    """False if the known samples were of one class, and so could not show which way a marker runs."""
    keeps_lines: bool = False
    """Whether the known samples showed no change of scale, so that the scorecard's lines stayed as they were."""
    forwards: list[str] = field(default_factory=list)
    suspect: list[str] = field(default_factory=list)
    """The features that clearly ran the study's way, and those that leant against it."""
    backwards: list[str] = field(default_factory=list)
    flat: list[str] = field(default_factory=list)
    is_repeated: bool = False
    """Whether the model had been calibrated before."""

    @property
    def known_in_words(self) -> str:
        samples = f"{counted(self.n_samples, 'sample')} of known outcome"
        if self.n_patients < self.n_samples:
            samples += f", from {counted(self.n_patients, 'patient')}"
        sizes = ", ".join(f"{label}: {size}" for label, size in self.class_sizes.items())
        return f"{samples} ({sizes})" if sizes else samples

    def describe(self) -> Description:
        again, units = " again" * self.is_repeated, ", measured as Ct values" * self.ct
        sentences = [f"The model was calibrated{again} for a new site or assay, on {self.known_in_words}{units}."]
        if self.keeps_lines:
            sentences.append("They showed no clear change of scale, so no feature's line was moved.")
        else:
            sentences.append(
                "Each feature's line was moved to the new scale, with allowance for those samples' outcomes, and its "
                "weight could follow them a little. The way from the score to a prediction stayed the study's."
            )
        if not self.checks_direction:
            sentences.append("Samples of one class cannot show whether each marker runs the study's way.")
        for names, fault in [(self.backwards, "ran backwards"), (self.flat, "hardly varied")]:
            if names:
                sentences.append(f"No points are given for {in_words(names, _MOST_NAMED)}, which {fault} there.")
        return Description(" ".join(sentences))
