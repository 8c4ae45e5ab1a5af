# The mission asks for a picture now. The pose is that of the airframe's centre, in the map.
float64 stamp
uint32 number  # from 1, since the launch
uint32 waypoint  # of the goal, from 0: the one that it is at, or flying to
float64[3] position
float64[9] rotation  # row by row
float64 latitude  # degrees; this and the next two are NaN without GPS
float64 longitude
float64 altitude
