float64[3] position
float64 speed  # on the leg that ends here; 0 is the launch's cap, which also bounds any other value
string frame  # "odom", as an empty one is, or "map"
float64[] datum  # with "map": the latitude and longitude that east and north are measured from, to tie them to the Earth
bool has_yaw
float64 yaw  # to face there, counter-clockwise from the frame's x axis
float64 hold  # s to stay there
float64 radius  # m by which the corner may be cut; 0 is the default
bool above_terrain  # z is a height above the ground that the aircraft sees
bool picture  # trigger the camera there, after any turn and hold
float64 picture_spacing  # m between triggers on the leg that ends here; 0 for none
float64 picture_period  # s, likewise
bool home  # fly the way home, whatever the position says
bool land  # on the ground beneath; only for the last waypoint
bool may_miss  # if something is in its place, go on and list it as missed, as for any waypoint that is only passed
