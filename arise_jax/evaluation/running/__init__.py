"""Jobs, and the loop that runs them here, in worker processes or on a cluster."""
