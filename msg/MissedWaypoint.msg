uint32 waypoint  # from 0
float64 distance  # at the nearest
string reason
