# Odometry moved to the airframe's centre, with small jumps absorbed.
float64 stamp
float64[3] position
float64[9] rotation
float64[3] velocity
float64 yaw
float64 yaw_rate
float64 step  # how far this sample lay from where the velocity said it would be
bool tracking
uint32 resets  # when this changes, nothing placed in the odometry frame before is where it was
