"""One module for each way to store a table. It gives a `Grid`, or an `Assay` where the format fixes the layout."""
