# The simulated aircraft's telemetry, in DJI's codes.
float64[4] attitude  # x, y, z, w, from forward-left-up to east-north-up
float64[3] velocity  # east, north, up
bool authority
uint8 display_mode
uint8 flight_status
uint8 gps_health
bool vision_positioning
float64[4] sticks
int64 mode_switch
bool radio_connected
float64 battery
float64[3] gps  # latitude, longitude, altitude
float64 height  # above take-off
float64 gps_accuracy  # m, as the receiver reports it
