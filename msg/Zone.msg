# An upright prism or cylinder in the odometry frame.
bool keep_out  # otherwise, stay inside
float64[] vertices  # x and y of each corner of a polygon, or of the centre of a circle
float64 radius  # of a circle
