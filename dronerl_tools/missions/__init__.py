"""Mission files: reading them, placing them in the odometry frame, checking and drawing them."""
