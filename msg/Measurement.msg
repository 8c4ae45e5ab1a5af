# One sensor's frame or scan, reduced and placed. A camera's has one view, and a lidar's four.
string sensor  # camera, camera2 to camera6, or lidar
float64 time
uint64 engagement
SmallDepth[] views
Pose[] poses  # of each view, at capture
BodyState body  # the newest
float64 height  # above take-off
