# Where the policy should head: at most 20 m away, in the odometry frame.
uint64 sequence
float64 time
uint64 perception_sequence
uint64 engagement
float64[3] position
float64 speed
bool hover  # stay at the position; with a yaw, as part of a goal
float64[3] leg_start
float64[3] leg_end
bool returning  # the goal is home
float64 yaw  # to face; NaN leaves the nose to the policy
bool land  # the ground beneath is fit to land on, and the goal is to
