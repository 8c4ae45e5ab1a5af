# Where the odometry frame lies in the map, and how sure that is at the aircraft's position.
float64 since  # when this map began; NaN before the compass is heard, while the map is odom itself
float64 yaw  # a point of odom is turned by this, and then moved by the translation
float64[3] translation
float64[4] covariance  # east and north, from home
float64[3] origin  # the map's latitude, longitude and altitude; NaN before the first fix
float64[4] earth_covariance  # of latitude and longitude, in square metres
float64[3] home  # the first engagement point of this flight; NaN before it
string source  # what the position rests on now
# odom is the camera's position times this, plus the shift. They stay 1 and 0 unless its scale is plainly wrong.
float64 scale
float64[3] shift
