"""The navigator's trainer. docs/training.md explains the method."""
