# The supervisor's output, and its heartbeat: one is sent in every state.
uint64 sequence
float64 time
uint64 sender
uint8 state  # as in Status
uint64 engagement  # the current one, or the last
uint64 bridge  # the only sender that may act on this engagement
float64[3] velocity  # forward, left, up, in the level frame under the nose
float64 yaw_rate  # counter-clockwise
float64 heading  # the autopilot's, for that nose
float64[3] wish  # the velocity that was asked for, in the same frame
string limit  # why the velocity differs from it
float64[4] fence_anchor  # first engagement point and the yaw of north; NaN before there is one
float64 capture_stamp  # this and the rest name the inputs used; 0 where there was none
float64 odometry_stamp
uint64 perception_sequence
uint64 command_sequence
uint64 aircraft_sequence
uint64 operator_sequence
