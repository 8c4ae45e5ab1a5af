# A Perception without the obstacle memory and the localization, which replay rebuilds from these.
uint64 sequence
float64 time
uint64 engagement
SmallDepth depth
Pose camera
BodyState body
uint8[] colour  # 36 rows of 64 pixels, or 48 of 128, of red, green and blue; empty unless the model needs it
AutopilotFix autopilot
Measurement[] measurements  # all since the last frame; none if the first camera is the only sensor
