# Where the policy should head: at most 20 m away, in the odometry frame.
uint64 sequence
float64 time
uint64 perception_sequence
uint64 engagement
float64[3] position
float64 speed
bool hover  # stay at the position and keep the heading
float64[3] leg_start
float64[3] leg_end
bool returning  # the goal is home
