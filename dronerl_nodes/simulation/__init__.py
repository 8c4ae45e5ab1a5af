"""The topics of the simulated aircraft and its camera."""
