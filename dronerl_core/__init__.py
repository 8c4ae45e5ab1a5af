"""What flies, as plain functions and classes: no ROS, no simulator, no torch."""
