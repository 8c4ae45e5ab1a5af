# One depth frame and everything remembered so far, in the odometry frame.
uint64 sequence
float64 time
uint64 engagement  # 0 while the pilot flies
SmallDepth depth
Pose camera  # at capture
BodyState body  # the newest, which is usually later than the capture
float32[] obstacles  # 3 for each point
SeenFree free
uint8[] colour  # 36 rows of 64 pixels, or 48 of 128, of red, green and blue; empty unless the model needs it
float64 covered_share  # of the view, by something that moves with the camera
float64 clear_bearing  # rad to the left of the camera's axis, where that leaves the view clearest
AutopilotFix autopilot
Localization localization
Mover[] movers  # nearest first; they are not among the obstacles
string sensor  # the one whose measurement this was made for; depth and camera are its first view
FailedSensor[] failed  # of several sensors, those that are not being used
