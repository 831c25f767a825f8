"""Two-dimensional recurrences, and how to run several of their rows as lanes along a wavefront."""
