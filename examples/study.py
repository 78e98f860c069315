"""A study from Python: read a table, validate a panel, write the report, and apply the saved model.

    python examples/study.py FOLDER

Needs the extra 'study'.
"""

import sys
from pathlib import Path

from arise_jax import PairErrorSelector, load_model, read_data, run_study

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "simulated_study")
data = read_data(Path(__file__).with_name("simulated.csv"), "subtype")
print(*data.notes, sep="\n")

# Every fifth sample stands for a later cohort, which the study never sees.
later = data.X.index[::5]
X, y = data.X.drop(later), data.y.drop(later)
study = run_study(X, y, selector=PairErrorSelector(8), repeats=2, out=folder, notes=data.notes)
print(study.panel.to_string())
print("Balanced accuracy {:.2f}, 95% interval {:.2f} to {:.2f}".format(study.balanced_accuracy, *study.interval))

calls = load_model(folder / "model.json").predict(data.X.loc[later])
print(f"Right for {(calls['predicted'] == data.y[later]).sum()} of {len(later)} later samples")
print(f"The report is {folder / 'report.html'}")
