"""Where and how the arithmetic runs: devices, plans, padding, memory and the cache."""
