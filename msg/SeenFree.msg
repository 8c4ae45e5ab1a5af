# Space known to be empty: recent depth views, each sensor's newest first, and balls where the airframe has been.
Millimetres depths  # views by rows by columns
float32[] poses  # 12 for each view: the camera's position, then its rotation row by row
float32[] lenses  # 6 for each view: fx, fy, cx, cy; then how far it counts, as a rule and where a sensor is looking now
uint16[] newest  # the views of each sensor's last measurement
float64[] gazes  # 2 for each level unit direction in which a sensor looks
float32[] balls  # 4 for each: x, y, z, radius
float32[] blind_start  # the centre's x, y, z and the camera's z at engagement; or empty
