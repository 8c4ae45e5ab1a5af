# A Perception without the obstacle memory, which replay rebuilds from these.
uint64 sequence
float64 time
uint64 engagement
SmallDepth depth
Pose camera
BodyState body
