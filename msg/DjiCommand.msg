# What the simulated aircraft is told. One topic carries every kind, so that they arrive in order.
string kind  # joystick, obtain, release, take_off, land or cancel_landing
float64[] joystick  # north, east, UP in m/s; yaw in degrees a second, clockwise
float64 time  # this and the next are filled in by the aircraft, in its log of what it received
bool authority
