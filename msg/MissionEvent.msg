# A call that the mission was given, so that replay can repeat it.
float64 time
string kind  # start, pause, resume, cancel, home or fence
uint64 engagement
Waypoint[] waypoints  # of a start
uint64 next_horizon  # the sequence number of the first horizon made after the call
string reason  # for going home
FenceShape fence  # the new one, in the map
