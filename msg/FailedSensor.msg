# One of several sensors, which is not being used.
string sensor  # camera, camera2 to camera6, or lidar
string event  # the name of the supervisor's event that says how
