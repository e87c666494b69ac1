"""Wide circuits with few gates across a cut: sweeps, messages and overlaps."""
