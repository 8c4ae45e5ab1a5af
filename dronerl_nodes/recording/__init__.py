"""Writing a flight to disk. Nothing here imports ROS."""
