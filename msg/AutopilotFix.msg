# What the pipeline uses of the autopilot's telemetry. NaN is unknown.
float64 stamp
float64 heading  # clockwise from north
float64 latitude
float64 longitude
float64 altitude
float64 accuracy  # m, as the receiver reports it
float64 height  # above take-off
float64 battery
uint32 landings  # so far; counted, since the camera may be blind on the ground
bool on_ground
