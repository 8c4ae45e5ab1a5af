uint8 IDLE=0
uint8 FLYING=1
uint8 PAUSED=2
uint8 BLOCKED=3
uint8 ARRIVED=4
uint8 phase
uint32 waypoint  # the one being flown to, from 0
uint32 waypoints
float64 distance_left  # along the remaining legs
string reason  # why it is blocked
string returning  # why it is flying home; empty for any other goal
MissedWaypoint[] missed  # the last few
string doing  # at the waypoint, or on the way home: such as holding or landing. Empty on any other leg
