"""The benchmark: data sets × selectors × budgets × classifiers × repeated folds."""
