"""What flies, as plain functions and classes: no ROS, no simulator, no torch."""

__version__ = "0.3.0"
