"""Worlds, airframes and sensors, for the simulator node, batch evaluation and training."""
