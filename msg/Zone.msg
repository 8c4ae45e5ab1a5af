# An upright prism or cylinder.
bool keep_out  # otherwise, stay inside
float64[] vertices  # x and y of each corner of a polygon, or of the centre of a circle
float64 radius  # of a circle
float64 uncertainty  # m that the supervisor adds to the margin, for how far off the position may be
string frame  # "odom", as an empty one is, or "map"
float64[] datum  # with "map": the latitude and longitude that east and north are measured from, to tie them to the Earth
