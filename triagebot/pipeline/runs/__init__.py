"""Making and recording the runs of one repro."""
