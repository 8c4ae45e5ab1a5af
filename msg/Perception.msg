# One depth frame and everything remembered so far, in the odometry frame.
uint64 sequence
float64 time
uint64 engagement  # 0 while the pilot flies
SmallDepth depth
Pose camera  # at capture
BodyState body  # the newest, which is usually later than the capture
float32[] obstacles  # 3 for each point
SeenFree free
