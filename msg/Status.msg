# What the supervisor is doing, and why.
uint8 IDLE=0
uint8 ENGAGING=1
uint8 ACTIVE=2
uint8 HOLD=3
uint8 RELEASED=4
uint8 TAKING_OFF=5
uint8 LANDING=6

float64 time
uint8 state
uint64 engagement  # 0 unless ACTIVE, HOLD or LANDING
string summary  # one line that says why the aircraft is slow, holding or released
string[] events  # names of the conditions that hold now
string[] refusals  # why a request to engage would be refused now
string released_by  # the name of the event that ended the last engagement
string limit  # why the command was cut down; empty if it passed whole
bool alarm  # authority should be back with the pilot, and is not
bool shadow
float64 hold_allowance  # seconds of HOLD left before a release
float64 depth_rate
float64 depth_age
FenceShape fence  # in the odometry frame now; with no zones before the first engagement
FenceShape map_fence  # the same in the map, where it stays put
uint64 fence_revision  # changes when that does
