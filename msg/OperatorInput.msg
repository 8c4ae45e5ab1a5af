# Sent twenty times a second by a terminal that commands a flight. If it falls silent, the aircraft stops.
uint64 sequence
float64 time
uint64 sender
float64[3] velocity  # the keyboard's forward, left, up
float64 yaw_rate
bool steering  # whether those two count
bool leaving  # a terminal's last message when it ends in good order
