# What the policy asks for. Not yet checked: it may hold anything, NaN included.
uint64 sequence
float64 time
float64 capture_stamp
uint64 perception_sequence
uint64 horizon_sequence
uint64 engagement
float64[3] velocity  # forward, left, up, in the level frame under the nose
float64 yaw_rate  # counter-clockwise
float64[3] leg_start
float64[3] leg_end
bool hover  # the mission has no goal, so the keyboard may command
uint64 sender  # a random number chosen when the process starts
bool returning  # the goal is home
bool land  # the mission asks for the autopilot's landing, for as long as this is set
