# The bridge's output, and its heartbeat.
uint64 sequence
float64 time
uint64 sender
Telemetry telemetry
float64[4] setpoint  # north, east, down, clockwise yaw rate, as last sent; NaN while silent
uint64 safe_sequence  # of the command behind it
uint64 ended_engagement  # the last one that the bridge ended itself
string ended_by  # the name of the event that ended it
bool second_supervisor
float64[4] fence_anchor  # kept for a supervisor that restarts
