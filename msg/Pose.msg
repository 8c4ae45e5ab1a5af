# A matrix and not a quaternion, so that a recording gives back the very numbers that were used.
float64[3] position
float64[9] rotation  # row by row, from forward-left-up to the odometry frame
