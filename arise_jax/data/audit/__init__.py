"""The checks for what would give a marker where there is none. Each reports a `Finding`."""
