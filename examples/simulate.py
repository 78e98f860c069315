"""Write simulated.csv: 60 simulated samples in four classes, with 400 features of which eight are markers.

Each class has one marker that is raised in it and one that is lowered. The other features share ten latent factors,
as co-expressed genes do, and 1% of all cells are missing. No real measurement is involved.
"""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
subtype = np.repeat(list("ABCD"), 15)
values = rng.normal(size=(60, 400))
names = [f"noise_{number:03}" for number in range(1, 401)]
markers = [(label, direction) for label in "ABCD" for direction in ("up", "down")]
background = 0.7 * rng.normal(size=(60, 10))[:, rng.integers(10, size=400)]
for column, (label, direction) in zip(rng.choice(400, len(markers), replace=False), markers, strict=True):
    values[subtype == label, column] += 3 if direction == "up" else -3
    names[column], background[:, column] = f"marker_{label}_{direction}", 0
values += background + rng.uniform(6, 12, 400)
values[rng.random(values.shape) < 0.01] = np.nan

table = pd.DataFrame(values, pd.Index([f"S{number:02}" for number in range(1, 61)], name="sample"), names)
table.insert(0, "subtype", subtype)
table.to_csv(Path(__file__).with_name("simulated.csv"), float_format="%.2f", lineterminator="\n")
