"""From a rectangle of cells to a matrix: the header, the orientation, and which cells are measurements."""
