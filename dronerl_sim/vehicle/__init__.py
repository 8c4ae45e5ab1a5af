"""The simulated airframe and its autopilot."""
