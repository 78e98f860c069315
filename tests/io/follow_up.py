"""A small cohort with follow-up, and the ways in which people write it down."""

import numpy as np
import pandas as pd

N = 24
DEAD = np.arange(N) % 3 != 1
DAYS = 30 + 47 * (np.arange(N) * 7 % N)
START = pd.Series(pd.Timestamp("2015-01-20") + pd.to_timedelta(41 * np.arange(N), "D"))
END = START + pd.to_timedelta(DAYS, "D")
IDS = [f"P{row:02}" for row in range(N)]
STATUS = np.where(DEAD, "Dead", "Alive")
GROUP = np.where(DEAD, "case", "control")
LEVELS = (np.arange(N) * 11 % N + 0.5).tolist()
SURVIVAL = {"time": "days", "event": "status"}


def table(**columns):
    """The text of a table with one feature and these columns."""
    return pd.DataFrame({"sample": IDS, **columns, "ALB": LEVELS}).to_csv(index=False)


def sheet(**columns):
    return pd.DataFrame({"sample": IDS, **columns}).to_csv(index=False)


def changed(cells, rows, new):
    """The cells, with others in those rows."""
    cells = np.array(cells, object)
    cells[rows] = new
    return cells


def has_follow_up(without=()):
    """Whether the data have every patient's event and time, but for the patients in those rows."""
    kept = ~np.isin(np.arange(N), without)

    def is_right(data):
        expected = [[dead, days] for dead, days in zip(DEAD[kept], DAYS[kept], strict=True)]
        return data.y.to_numpy().tolist() == expected and data.X.to_dict("list") == {
            "ALB": np.array(LEVELS)[kept].tolist()
        }

    return is_right


def has_samples(kept):
    return lambda data: data.X.index.tolist() == np.array(IDS)[kept].tolist()
