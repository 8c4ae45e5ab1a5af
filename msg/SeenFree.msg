# Space known to be empty: recent depth views, newest first, and balls where the airframe has been.
Millimetres depths  # views by rows by columns
float32[] poses  # 12 for each view: the camera's position, then its rotation row by row
float32[] balls  # 4 for each: x, y, z, radius
float32[] blind_start  # the centre's x, y, z and the camera's z at engagement; or empty
