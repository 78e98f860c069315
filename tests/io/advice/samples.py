"""Advice on outcomes, follow-up and the sample sheet. Dropping is advised only where it falls evenly."""

import numpy as np
import pandas as pd

from tests.io.advice import Case
from tests.io.follow_up import (
    DAYS,
    DEAD,
    END,
    GROUP,
    IDS,
    START,
    STATUS,
    SURVIVAL,
    N,
    changed,
    has_follow_up,
    has_samples,
    sheet,
    table,
)

ROWS = np.arange(N)
WHOLE = has_follow_up()
TWO_TIMES = {
    "status": STATUS,
    "days_to_birth": -20_000 - DAYS,
    "days_to_death": changed(DAYS, ~DEAD, "'--"),
    "year_of_last_follow_up": END.dt.year,
    "days_to_last_follow_up": np.where(DEAD, DAYS // 3, DAYS),
}
DATED = {"status": STATUS, "born": "1950-06-15", "diagnosed": START, "last_seen": END}
NAMED = [f"{group}{row}" for row, group in enumerate(GROUP)]
BARCODES = [f"TCGA-AB-00{row:02}" for row in ROWS]
EARLY = pd.Series([f"{1 + row % 12:02}/03/2015" for row in ROWS])


def is_timed_by_visits(data):
    return data.y.iloc[:, 1].tolist() == TWO_TIMES["days_to_last_follow_up"].tolist()


def one_table(given, says, ways, fill=None, **columns):
    return Case({"table.csv": table(**columns)}, given, says, ways, fill or {})


def with_sheet(given, says, ways, fill=None, **columns):
    return Case({"table.csv": table(), "sheet.csv": sheet(**columns)}, given, says, ways, fill or {})


CASES = {
    "the living have no time of death": with_sheet(
        {"time": "days_to_death", "event": "status"},
        "8 of the 8 samples whose 'status' is 'Alive'",
        {"time": WHOLE},
        **TWO_TIMES,
    ),
    "the same, in the matrix's own file": one_table(
        {"time": "days_to_death", "event": "status"},
        "would bias the result",
        {"time": WHOLE},
        **{name: TWO_TIMES[name] for name in ("status", "days_to_death", "days_to_last_follow_up")},
    ),
    "most of the dead have no last contact, so the time of death must come first": with_sheet(
        {"time": "days_to_last_follow_up", "event": "status"},
        "whose 'status' is 'Dead'",
        {"time": WHOLE},
        **TWO_TIMES | {"days_to_last_follow_up": changed(TWO_TIMES["days_to_last_follow_up"], DEAD & (ROWS > 3), "")},
    ),
    "a last contact is no time of death": with_sheet(
        SURVIVAL,
        "if another column has their times",
        {"time": WHOLE},
        {"time": ["days", "corrected"]},
        status=STATUS,
        days=changed(DAYS, DEAD & (ROWS > 3), ""),
        last_contact=DAYS // 3,
        corrected=DAYS,
    ),
    "the dead are timed by their last visit": with_sheet(
        {"time": "days_to_last_follow_up", "event": "status"},
        "gives other times",
        {"time": WHOLE, "accept": is_timed_by_visits},
        **TWO_TIMES,
    ),
    **{
        f"the same, in the matrix's own file, with {given}": one_table(
            {"time": "days_to_last_follow_up", "event": "status"} | given,
            "gives other times",
            {"time": WHOLE, "accept": is_timed_by_visits},
            status=STATUS,
            days_to_death=changed(DAYS, ~DEAD, ""),
            days_to_last_follow_up=TWO_TIMES["days_to_last_follow_up"],
        )
        for given in ({}, {"drop": ["*death"]}, {"time": ["days_to_last_follow_up", "days_to_death"]})
    },
    "the same, under names that say little": with_sheet(
        SURVIVAL,
        "gives other times",
        {"time": WHOLE, "accept": is_timed_by_visits},
        status=STATUS,
        days=TWO_TIMES["days_to_last_follow_up"],
        final_day=changed(DAYS, ~DEAD, ""),
    ),
    "half of the living lack a time": one_table(
        SURVIVAL,
        "4 of the 8 samples whose 'status' is 'Alive', and 0 of",
        {"time": WHOLE},
        {"time": ["days", "corrected"]},
        status=STATUS,
        days=changed(DAYS, [1, 4, 7, 10], ""),
        corrected=DAYS,
    ),
    **{
        f"a time is {cell}": one_table(
            SURVIVAL, "on line 3 .* last contact", {}, status=STATUS, days=changed(DAYS, ~DEAD, cell)
        )
        for cell in ("1546+", ">1761", "living", "3 months")
    },
    "the event with more words": one_table(
        SURVIVAL | {"event_values": ["Dead"]},
        "reads like the event",
        {"event_values": WHOLE, "accept": lambda data: data.y["status"].sum() == DEAD.sum() - 2},
        status=changed(STATUS, [0, 2], ["Dead of disease", "Died, no relapse"]),
        days=DAYS,
    ),
    "the living have a time of 0": one_table(
        SURVIVAL, "0 or less for 8 of the 8", {"accept": has_samples(ROWS)}, status=STATUS, days=DAYS * DEAD
    ),
    "a condition on a column that the controls lack": one_table(
        {"label": "group", "where": "stage=I"},
        "would leave out the samples whose 'stage' is missing",
        {"where": has_samples((ROWS % 2 == 0) | ~DEAD), "accept": has_samples((ROWS % 2 == 0) & DEAD)},
        {"where": "stage=I,NA"},
        group=GROUP,
        stage=changed(["I", "II"] * 12, ~DEAD, ""),
    ),
    "names of no class": one_table(
        {"label_pattern": "(case|control)"},
        "misses 'standard'",
        {"drop_unknown": lambda data: data.y.tolist() == GROUP[1:].tolist()},
        sample=changed(NAMED, [0], "standard"),
    ),
    "a class in capitals in some names": one_table(
        {"label_pattern": "(case|control)"},
        "another letter case",
        {},
        sample=changed(NAMED, [1, 4], ["Control1", "Control4"]),
    ),
    "only the events are marked": one_table(
        SURVIVAL, "may well have the other outcome", {}, status=changed(STATUS, ~DEAD, ""), days=DAYS
    ),
    "only the cases are marked": one_table({"label": "group"}, "the other class", {}, group=changed(GROUP, ~DEAD, "")),
    **{
        f"a few times are {gap}": one_table(
            SURVIVAL,
            "is missing for 2 samples",
            {"drop_unknown": has_follow_up([0, 4])},
            status=STATUS,
            days=changed(DAYS, [0, 4], gap),
        )
        for gap in ("NA", "-", "inf", "Unknown")
    },
    "an unknown status is not censored": one_table(
        SURVIVAL | {"event_values": ["Dead"]},
        "missing for 2 samples.*'Unknown'",
        {"drop_unknown": has_follow_up([3, 4])},
        status=changed(STATUS, [0, 3, 4], ["Dead.", "Unknown", "unknown"]),
        days=DAYS,
    ),
    "other words for the event": one_table(
        SURVIVAL | {"event_values": ["Dead"]},
        "reads like the event",
        {"event_values": WHOLE, "accept": lambda data: data.y["status"].sum() == DEAD.sum() - 2},
        status=changed(STATUS, [0, 2], ["Deceased", "Daed"]),
        days=DAYS,
    ),
    "a study's own words": one_table(
        SURVIVAL | {"drop_unknown": True},
        "not clear which",
        {"event_values missing": has_follow_up([5])},
        {"event_values": ["DOD"], "missing": ["pending"]},
        status=changed(np.where(DEAD, "DOD", "NED"), [5], "pending"),
        days=DAYS,
    ),
    "R's 1 and 2": one_table(SURVIVAL, "holds 1 and 2", {"event_values": WHOLE}, status=1 + DEAD, days=DAYS),
    "a code among 1 and 0": one_table(
        SURVIVAL | {"drop_unknown": True},
        "neither 1 nor 0",
        {"missing": has_follow_up([5])},
        status=changed(1 * DEAD, [5], 9),
        days=DAYS,
    ),
    "a code among the times": one_table(
        SURVIVAL | {"drop_unknown": True},
        "far from all its other values",
        {"missing": has_follow_up([0, 1]), "accept": lambda data: data.y["days"].max() == 9999},
        status=STATUS,
        days=changed(DAYS, [0, 1], 9999),
    ),
    "a 0 that is missing only among the features": one_table(
        SURVIVAL | {"missing": ["0"]},
        "reaches every column",
        {"missing zeros_missing": WHOLE},
        {"missing": []},
        status=1 * DEAD,
        days=DAYS,
    ),
    "dates without a start": with_sheet(
        {"time": "last_seen", "event": "status"}, "holds dates", {"start": WHOLE}, **DATED
    ),
    "dates as a spreadsheet counts them": with_sheet(
        {"time": "last_seen", "event": "status"},
        "shows as numbers",
        {"start": WHOLE, "accept": lambda data: data.y["last_seen"].min() > 40_000},
        {"start": "diagnosed"},
        status=STATUS,
        diagnosed=42_000 + ROWS,
        last_seen=42_000 + ROWS + DAYS,
    ),
    "dates in an open order": with_sheet(
        {"time": "last_seen", "event": "status", "start": "diagnosed"},
        "no date settles it",
        {"date_order": WHOLE},
        status=STATUS,
        diagnosed=EARLY,
        last_seen=pd.to_datetime(EARLY, dayfirst=True) + pd.to_timedelta(DAYS, "D"),
    ),
    "a few batches are missing": one_table(
        {"label": "group", "batch": "plate"},
        "'plate' is missing",
        {"where": has_samples(ROWS > 1)},
        group=GROUP,
        plate=changed(list("ab") * 12, [0, 1], "NA"),
    ),
    "the controls have no stage": one_table(
        {"label": "group", "clinical": ["stage"]},
        "would bias the result",
        {},
        group=GROUP,
        stage=changed(["I", "II"] * 12, ~DEAD, ""),
    ),
    "a missing cell differs from a value": one_table(
        {"label": "group", "where": "stage!=II"},
        "Kept 1 sample",
        {"where": has_samples((ROWS % 2 == 0) & (ROWS > 0))},
        group=GROUP,
        stage=changed(["I", "II"] * 12, [0], ""),
    ),
    "rows that disagree": Case(
        {
            "table.csv": table(),
            "sheet.csv": sheet(visit=1, status="Alive", days=1)
            + sheet(visit=2, status=STATUS, days=DAYS).split("\n", 1)[1],
        },
        SURVIVAL,
        "'status' is 'Alive' and 'Dead'",
        {"where": WHOLE},
        {"where": "visit=2"},
    ),
    "an outcome under a limit is not missing": one_table(
        {"value": "crp", "drop_unknown": True}, "holds numbers, but '<5'", {}, crp=changed(DAYS, DAYS < 200, "<5")
    ),
    "a tumour and normal tissue for one patient of the sheet": Case(
        {
            "table.csv": table(sample=[f"{one}-01A" for one in BARCODES])
            + f"{BARCODES[0]}-11A,99\nTCGA-AB-9999-11A,99\n",
            "sheet.csv": sheet(sample=BARCODES, status=STATUS, days=DAYS) + "TCGA-AB-9999,Dead,5\n",
        },
        SURVIVAL,
        "do not match one to one",
        {"drop_samples": WHOLE},
        {"drop_samples": ["*-11A"]},
    ),
    "patients for IDs": one_table(
        {"label": "group"},
        "is repeated in the matrix",
        {
            "group": lambda data: (data.groups.nunique(), len(data.X)) == (N / 2, N),
            "id feature_id measure": lambda data: data.X.shape == (N / 2, N),
        },
        {"group": "sample", "id": "sample", "feature_id": "tube", "measure": "ALB"},
        sample=np.repeat(IDS[::2], 2),
        group=np.repeat(GROUP[::2], 2),
        tube=7 * ROWS % N,
    ),
    "two columns of IDs": Case(
        {"table.csv": table(), "sheet.csv": sheet(partner=IDS[::-1], status=STATUS, days=DAYS)},
        SURVIVAL,
        "both hold the samples' IDs",
        {"id": WHOLE},
        {"id": "sample"},
    ),
    "classes given as a quantity": one_table(
        {"value": "group"},
        "needs numbers",
        {"value label": lambda data: data.y.tolist() == GROUP.tolist()},
        {"value": None, "label": "group"},
        group=GROUP,
    ),
}
