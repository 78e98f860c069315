"""Follow-up that leaves no doubt is read without a stop. Those that do leave one are in `advice/`."""

import numpy as np
import pytest

from arise_jax import InputError, read_data
from tests.io.follow_up import DAYS, DEAD, STATUS, SURVIVAL, changed, has_follow_up, sheet, table


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("Dead of disease", "Dead of other causes"),
        ("Dead with tumor", "Dead tumor free"),
        ("Alive with disease", "Alive"),
        ("Recurrence", "No recurrence"),
        ("Relapse", "Relapse-free"),
        ("Progression", "Alive without progression"),
    ],
)
def test_words_that_plainly_differ_from_the_event_are_censored(saved, event, other):
    file = saved(table(status=np.where(DEAD, event, other), days=DAYS))
    assert has_follow_up()(read_data(file, event_values=[event], **SURVIVAL))


def test_other_columns_of_the_dead_are_not_taken_for_their_times(saved):
    others = {"age_at_death": 50 + DAYS // 99, "days_to_relapse": DAYS // 2, "death": (DAYS / 30.44).round(1)}
    listed = sheet(status=STATUS, days=DAYS, **{name: changed(cells, ~DEAD, "") for name, cells in others.items()})
    assert has_follow_up()(read_data(saved(table()), samples=saved(listed, "sheet.csv"), **SURVIVAL))


def test_times_may_all_have_one_unit(saved):
    assert has_follow_up()(read_data(saved(table(status=STATUS, days=[f"{n} days" for n in DAYS])), **SURVIVAL))


def test_a_loss_from_one_side_is_uneven_unless_it_is_of_a_few(saved):
    def read(rows):
        return read_data(saved(table(status=STATUS, days=changed(DAYS, rows, ""))), drop_unknown=True, **SURVIVAL)

    assert has_follow_up([1, 4, 7])(read([1, 4, 7]))
    with pytest.raises(InputError, match="would bias"):
        read([0, 2, 3, 5, 6, 8, 9])
