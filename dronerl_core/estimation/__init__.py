"""Where the aircraft is and how it moves, from odometry."""
