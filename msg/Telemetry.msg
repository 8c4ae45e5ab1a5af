# The autopilot's view of itself. Angles are radians, from forward-right-down to north-east-down.
float64 age  # of the oldest among authority, sticks and attitude; infinite until the driver is first heard
bool in_control  # the aircraft says that it follows this computer
bool in_air
float64 roll
float64 pitch
float64 heading  # clockwise from north
float64[3] velocity_ned
bool velocity_valid  # false under poor GPS
bool can_hold_position
float64[4] sticks  # roll, pitch, yaw, throttle: -1 to 1
int64 mode_switch
bool radio_connected
bool failsafe  # returning home or landing by itself
float64 battery  # share left; this and the next four are NaN if unknown
float64 latitude  # degrees
float64 longitude
float64 altitude
float64 height  # above take-off
string[] refusals  # the adapter's own reasons not to engage
float64 gps_accuracy  # m, as the receiver reports it; infinite if unknown
float64 max_acceleration  # this and the rest are the autopilot's own limits; infinite where it reports none
float64 max_vertical_acceleration
float64 max_jerk
float64 max_vertical_speed
float64 max_yaw_rate
uint8 manoeuvre  # the autopilot's own function that this computer has running: 0 none, 1 take-off, 2 landing
