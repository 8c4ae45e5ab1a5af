# Where the simulated aircraft really is, in the world's frame. Nothing that flies reads it.
float64 time
float64[3] position
float64[3] velocity
float64 yaw  # counter-clockwise from east
bool collided
float64 least_clearance
float64[3] goal  # the scenario's, in the odometry frame
