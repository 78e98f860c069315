"""The ways to store a table. Each reader gives a `Grid`, or a `SampleMatrix` where the format fixes the layout."""
