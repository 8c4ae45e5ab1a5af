# A tracked thing that moves: an upright box in the odometry frame, whose length lies along its level velocity.
uint64 id  # kept for as long as it is tracked
float64 stamp
float64[3] position  # of the box's centre
float64[3] velocity
float64[3] size  # length, width and height. An end that is hidden, or on the ground, is taken to go on for 1.5 m
float64 velocity_sigma
float64 unseen  # s since a sensor last measured it
