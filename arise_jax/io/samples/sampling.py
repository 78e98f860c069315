"""Which of a matrix's samples are used, and which of them come from one patient."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from arise_jax.data.audit.likeness import thirds
from arise_jax.data.audit.patients import patients_in_columns
from arise_jax.data.audit.technical import is_qc_label
from arise_jax.io.samples.columns import Gaps, categories, has_column, is_unknown, numbers_in, own_name, text_column
from arise_jax.io.samples.conditions import Condition, Filter
from arise_jax.io.samples.joining import check_distinct, joined, long_table_hint, matched
from arise_jax.io.samples.losses import Bands, bands_of_values, uneven_loss
from arise_jax.io.samples.outcomes import Classes, OutcomeColumns, class_of_labels, merged
from arise_jax.io.samples.repeats import one_row_each
from arise_jax.io.settings import ReadSettings, matching, names_of, require_matches
from arise_jax.io.tables.matrix import SampleMatrix, left_out
from arise_jax.support.findings import Action, Audit, Code, Finding
from arise_jax.support.messages import InputError, counted, option, some


class Samples(NamedTuple):
    """Some of a matrix's samples, and where their outcome is. `labels` are their classes as text, if they have any."""

    matrix: SampleMatrix
    outcome: OutcomeColumns
    labels: pd.Series | None

    def only(self, kept: np.ndarray) -> Self:
        labels = None if self.labels is None else self.labels[kept].reset_index(drop=True)
        return self._replace(matrix=self.matrix.of_samples(kept), labels=labels)

    def gaps(self) -> list[Gaps]:
        return self.outcome.gaps(self.matrix) if self.labels is None else [Gaps(self.labels, is_unknown(self.labels))]

    def lack_outcome(self) -> np.ndarray:
        return np.any([np.zeros(len(self.matrix.rows), bool), *(one.unknown for one in self.gaps())], axis=0)

    def bands(self) -> Bands:
        if self.labels is None:
            return self.outcome.bands(self.matrix)
        return [bands_of_values(self.labels, is_unknown(self.labels) | self.labels.map(is_qc_label).to_numpy(bool))]

    def y(self) -> pd.Series | pd.DataFrame | None:
        """The outcome of samples that all have one."""
        if self.labels is None:
            return self.outcome.numbers(self.matrix)
        return categories(self.labels, self.matrix.places).set_axis(self.matrix.index)

    def categories(self, name: str | None, parameter: str) -> pd.Series | None:
        """A column such as the patients or the batches, which every sample needs."""
        if name is None:
            return None
        cells = text_column(self.matrix, name, parameter)
        gaps = Gaps(cells, is_unknown(cells))
        if gaps.unknown.any():
            uneven = uneven_loss(gaps.unknown, self.bands())
            ways = f", or leave them out with {option('where', Condition.of_having(name).text)}."
            if uneven:
                ways = f", or do without that column. To leave them out would bias the result: they are {uneven}."
            raise InputError(f"{gaps.in_words(self.matrix.places)} Fill those in{ways}")
        return categories(cells, self.matrix.places).set_axis(self.matrix.index)

    def terms(self, names: Sequence[str], parameter: str) -> pd.DataFrame | None:
        """Covariates or clinical predictors: numbers where the cells are, and otherwise categories."""
        return pd.DataFrame({name: self._term(name, parameter) for name in names}, self.matrix.index) if names else None

    def _term(self, name: str, parameter: str) -> Any:
        matrix = self.matrix
        numbers = numbers_in(text_column(matrix, name, parameter), matrix.places, self.outcome.spellings.decimal)
        if numbers is None:
            return self.categories(name, parameter)
        infinite = list(compress(matrix.sample_names, np.isinf(numbers)))
        if infinite:
            matrix.notes.append(f"{name!r} is infinite for {some(infinite)}, and so counts as missing there.")
        return np.where(np.isinf(numbers), np.nan, numbers)


@dataclass(frozen=True)
class SampleChoice:
    """What the user has said about which samples are used, by the parameters of `read_data`."""

    outcome: OutcomeColumns
    described_by: list[str]
    """The other columns that are used, such as the patients and the covariates."""
    conditions: list[Condition]
    classes: Classes
    dropped: list[str]
    is_for_model: bool
    """Whether they are new samples for a model, which may be few and all of one class."""

    @classmethod
    def of(cls, given: Mapping[str, Any], *described_by: str | None) -> Self:
        return cls(
            OutcomeColumns.of(given),
            list(filter(None, described_by)),
            list(map(Condition.of, names_of(given["where"]))),
            given["classes"] if isinstance(given["classes"], Mapping) else names_of(given["classes"]),
            names_of(given["drop_samples"]),
            bool(given.get("features")),
        )

    @property
    def used(self) -> list[str]:
        return [*self.outcome.columns, *self.described_by]

    def added_to(self, settings: ReadSettings) -> ReadSettings:
        """The settings, told of the columns that describe the samples."""
        reserved = {*self.used, *(condition.column for condition in self.conditions)}
        outcome = next(iter(self.outcome.columns), None)
        return replace(settings, outcome=outcome, label_pattern=self.outcome.label_pattern, reserved=reserved)

    def among(self, matrix: SampleMatrix, settings: ReadSettings) -> Samples:
        """The samples that are in the sheet, if there is one, and that the user keeps. Some may lack an outcome."""
        matrix = self.outcome.spellings.without_codes(without_repeated_controls(matrix))
        if settings.sheet is None:
            filters = [condition.among(matrix, self.outcome.spellings) for condition in self.conditions]
            matrix = matrix if self.outcome.label_file else self._one_row_each(matrix, filters, matrix.sample_names)
        else:
            matrix, filters = self._joined(matrix, settings)
        require_matches([*matrix.sample_names, *matrix.other_names], self.dropped, "drop_samples")
        is_dropped = matching(matrix.sample_names, self.dropped)
        matrix.notes += left_out(compress(matrix.sample_names, is_dropped), "sample", " as asked")
        if is_dropped.all():
            raise InputError(f"No sample is left. Check {option('drop_samples')} and {option('columns')}.")
        samples = Samples(matrix, self.outcome, self.outcome.labels(matrix)).only(~is_dropped)
        for one in filters:
            samples = self._meeting(samples, one)
        return samples

    def of_classes(self, samples: Samples) -> Samples:
        """The samples of the classes that the user keeps, with the merged ones under their new names."""
        if not self.classes:
            return samples
        if samples.labels is None:
            raise InputError(f"{option('classes')} needs labels. Give {option('label')} too.")
        classes = merged(samples.labels, self.classes, self.is_for_model, samples.matrix.notes)
        return samples._replace(labels=classes).only(classes.notna().to_numpy())

    def _one_row_each(self, matrix: SampleMatrix, filters: list[Filter], names: Sequence[str]) -> SampleMatrix:
        needed = set(compress(names, ~matching(names, self.dropped)))
        return one_row_each(matrix, self.used, filters, needed, self.outcome.spellings)

    def _joined(self, matrix: SampleMatrix, settings: ReadSettings) -> tuple[SampleMatrix, list[Filter]]:
        assert settings.sheet is not None
        spellings = self.outcome.spellings
        listed, pairing = matched(matrix, settings.sheet, settings.id)
        listed, filters = spellings.without_codes(listed), []
        for condition in self.conditions:
            is_in_matrix = has_column(matrix, condition.column) and not has_column(listed, condition.column)
            filters.append(condition.among(matrix if is_in_matrix else listed, spellings))
        matrix = self._one_row_each(matrix, filters, list(pairing.ids))
        listed = self._one_row_each(listed, filters, list(pairing.ids.values()))
        both = joined(matrix, settings.sheet, listed, pairing)
        lost_of_sheet = ~np.isin(listed.sample_names, list(pairing.ids.values()))
        lost_of_matrix = ~np.isin(matrix.sample_names, list(pairing.ids))
        strays = list(compress(matrix.sample_names, lost_of_matrix))
        if uneven := self._uneven(listed, lost_of_sheet, filters):
            # With about as many left over in the matrix, they are likely to be the same samples.
            are_misspelled = len(set(strays) - matrix.controls) >= max(2, lost_of_sheet.sum() / 2)
            found = f"Of the sheet's samples, the matrix lacks {uneven}."
            ways = "Those that are left may not stand for the cohort. Check why the others were not measured."
            if are_misspelled:
                ways = f"The matrix has {some(strays)}, which the sheet lacks. If they are the same, spell them alike."
            matrix.notes.append(
                Finding(Code.UNEVEN_LOSS, Action.STOPPED if are_misspelled else Action.DOUBTED, found, ways)
            )
        elif uneven := self._uneven(matrix, lost_of_matrix, filters):
            found = f"Of the matrix's samples, the sheet lacks {uneven}."
            matrix.notes.append(Finding(Code.UNEVEN_LOSS, Action.DOUBTED, found, "Add them, unless that is meant."))
        elif len(set(strays) - matrix.controls) >= max(2, len(matrix.rows) / 10) and (alike := self._all_alike(both)):
            found = f"The sheet lacks {counted(len(strays), 'sample')} of the matrix, and {alike}."
            ways = (
                "Add the others with their follow-up, since survival needs both those with the event and those without."
            )
            matrix.notes.append(Finding(Code.UNEVEN_LOSS, Action.STOPPED, found, ways))
        return both, filters

    def _all_alike(self, matrix: SampleMatrix) -> str | None:
        follow_up = self.outcome.follow_up
        return follow_up.one_status(matrix) if follow_up and not self.is_for_model else None

    def _uneven(self, side: SampleMatrix, is_lost: np.ndarray, filters: Sequence[Filter]) -> str | None:
        """How a loss falls on the samples that the user would keep, if it falls unevenly and this side can tell."""
        if not is_lost.any():
            return None
        # The outcome may be on the other side alone.
        with suppress(InputError):
            meet = [one.meets(side) for one in filters if has_column(side, one.condition.column)]
            wanted = np.all([~matching(side.sample_names, self.dropped), *meet], axis=0)
            return self._uneven_in_classes(
                Samples(side, self.outcome, self.outcome.labels(side)).only(wanted), is_lost[wanted]
            )
        return None

    def _uneven_in_classes(self, samples: Samples, is_lost: np.ndarray) -> str | None:
        if self.classes and samples.labels is not None:
            class_of = class_of_labels(self.classes, samples.labels.unique().tolist())
            samples = samples._replace(labels=samples.labels.map(lambda label: class_of.get(label, "")))
        return uneven_loss(is_lost, samples.bands())

    def _meeting(self, samples: Samples, kept_by: Filter) -> Samples:
        """A missing cell differs from every value, so it meets only a condition with != or one that names NA."""
        matrix, condition = samples.matrix, kept_by.condition
        meets, cells = kept_by.meets(matrix), condition.cells(matrix)
        if not meets.any():
            values = some(sorted(filter(None, cells.unique())), 12) or "all missing"
            raise InputError(f"No sample is left that meets {condition.text!r}. Their values are {values}.")
        is_missing = (cells == "").to_numpy() if not condition.is_order else self.outcome.spellings.lack_number(cells)
        names = np.array(matrix.sample_names, object)
        matrix.notes += left_out(names[~meets & ~is_missing], "sample", f" without {condition.text!r}")
        matrix.notes += left_out(names[~meets & is_missing], "sample", f" whose {condition.column!r} is missing")
        if condition.is_unequal and (meets & is_missing).any():
            stay = f"Kept {counted(int((meets & is_missing).sum()), 'sample')} whose {condition.column!r} is missing."
            matrix.notes.append(
                f"{stay} {option('where', Condition.of_having(condition.column).text)} leaves them out."
            )
        could_meet = meets | is_missing
        is_outcome = condition.column in self.outcome.columns[:1]
        if not is_outcome and (~meets & is_missing).any():
            uneven = self._uneven_in_classes(samples.only(could_meet), ~meets[could_meet])
            if uneven:
                found = f"{condition.text!r} leaves out the samples whose {condition.column!r} is missing: {uneven}."
                matrix.notes.append(Finding(Code.UNEVEN_LOSS, Action.DOUBTED, found, "Fill those cells in."))
        return samples.only(meets)


def without_repeated_controls(matrix: SampleMatrix) -> SampleMatrix:
    """A control is run on every plate, under one ID."""
    counts = Counter(matrix.sample_names)
    repeated = [
        name in matrix.controls and (counts[name] > 1 or row in matrix.conflicts)
        for name, row in zip(matrix.sample_names, matrix.rows.tolist(), strict=True)
    ]
    names = dict.fromkeys(compress(matrix.sample_names, repeated))
    matrix.notes += left_out(names, "control", " with repeated measurements", shown=5)
    return matrix.of_samples(~np.array(repeated, bool))


def with_known_outcome(samples: Samples, drop_unknown: bool, is_for_model: bool = False) -> Samples:
    """A maker's controls need no outcome. Other samples without one are left out only if the user says so.

    That is neither advised nor done where it would fall unevenly on the part of the outcome that is known.
    """
    notes, names = samples.matrix.notes, samples.matrix.sample_names
    is_control = samples.lack_outcome() & np.array([name in samples.matrix.controls for name in names], bool)
    notes += left_out(compress(names, is_control), "control", " whose outcome is missing")
    samples = samples.only(~is_control)
    is_lost = samples.lack_outcome()
    if is_lost.all():
        raise InputError("No sample is left: the outcome is missing for all of them.")
    if not is_lost.any():
        return samples
    places = samples.matrix.places
    if samples.outcome.label_pattern:
        places = [f"{place}, {name!r}" for place, name in zip(places, samples.matrix.sample_names, strict=True)]
    found = " ".join(gaps.in_words(places) for gaps in samples.gaps() if gaps.unknown.any())
    bias = _bias(samples, is_lost, is_for_model)
    if bias:
        finding = Finding(Code.UNEVEN_LOSS, Action.STOPPED, f"{found} {bias}", _ways_to_keep(samples))
        if not drop_unknown:
            raise InputError(finding.message)
        notes.append(finding)
    elif not drop_unknown:
        raise InputError(f"{found} Fill those in, or leave them out with {option('drop_unknown')}.")
    notes += left_out(compress(samples.matrix.sample_names, is_lost), "sample", " whose outcome is missing")
    return samples.only(~is_lost)


def _bias(samples: Samples, is_lost: np.ndarray, is_for_model: bool) -> str | None:
    """Why the result would be wrong without those samples, if it would."""
    follow_up, labels = samples.outcome.follow_up, samples.labels
    if uneven := uneven_loss(is_lost, samples.bands()):
        return f"To leave them out would bias the result: they are {uneven}."
    # Some tables mark only the cases or the events, and leave the other cells empty.
    if follow_up and samples.gaps()[0].unknown.sum() > 1 and (alike := follow_up.one_status(samples.matrix)):
        return f"They may well have the other outcome, since {alike}."
    if labels is not None and labels[~is_lost].nunique() == 1 and not is_for_model:
        return f"They may well be the other class, since all the others are {labels[~is_lost].iloc[0]!r}."
    return None


def _ways_to_keep(samples: Samples) -> str:
    outcome = samples.outcome
    if outcome.label_pattern:
        return f"Widen {option('label_pattern')}, so that it matches their names too."
    ways = "Fill those in."
    if outcome.follow_up and samples.gaps()[1].unknown.any():
        ways = f"Fill those in; or if another column has their times, give {option('time')} once more."
        if times := outcome.follow_up.fuller_times(samples.matrix):
            named = " and ".join(option("time", name) for name in times)
            ways = f"Another column seems to have their times. Give {named}, of which the first with a value counts."
    if outcome.spellings.is_code("0"):
        ways += f" A 0 is missing in every column here, whereas {option('zeros_missing')} is for the features alone."
    return ways


def require_distinct_ids(matrix: SampleMatrix, group: str | None) -> None:
    way_out = f"Name the column of sample IDs with {option('id')}"
    if group is None:
        way_out += f"; or if this one names patients, give it to {option('group')}"
    check_distinct(matrix.samples or matrix.places, matrix.places, "the matrix", f"{way_out}. {long_table_hint()}")


def found_patients(
    matrix: SampleMatrix,
    used: Sequence[str],
    X: pd.DataFrame,
    outcome: pd.Series | pd.DataFrame | None,
    sources: Sequence[np.ndarray],
    audit: Audit,
) -> pd.Series | None:
    """Each sample's patient, if some have several samples. `sources` are the samples' sites and batches.

    The columns that are `used` for something else are passed over.
    """
    others = matrix.annotations.loc[:, ~matrix.annotations.columns.isin([own_name(matrix, name) for name in used])]
    others = others.map(str.strip)
    others = others.mask(is_unknown(others.to_numpy().ravel()).reshape(others.shape))
    patients = patients_in_columns(X.to_numpy(), X.index, others, _bands(outcome, len(X)), sources)
    if patients is None or not audit.mends(patients.finding):
        return None
    return pd.Series(patients.names, X.index, name="patient")


def _bands(outcome: pd.Series | pd.DataFrame | None, n_samples: int) -> np.ndarray:
    """Categories as they are, and numbers in thirds. No `Outcome` is made for this, as it may refuse a small file."""
    if outcome is None:
        return np.zeros(n_samples, int)
    column = pd.DataFrame(outcome).iloc[:, -1]
    return pd.factorize(thirds(column.to_numpy()) if is_float_dtype(column) else column)[0]
