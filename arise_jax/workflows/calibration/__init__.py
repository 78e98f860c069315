"""Moving a model to a new site or assay, with a few samples of known outcome."""
