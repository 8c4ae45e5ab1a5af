# The messages of bag format 1, for sqlite3 bags from ROS 2 Humble, which store no definitions. Never edit them.
================================================================================
MSG: dronerl/AircraftState
uint64 sequence
float64 time
uint64 sender
Telemetry telemetry
float64[4] setpoint
uint64 safe_sequence
uint64 ended_engagement
string ended_by
bool second_supervisor
float64[4] fence_anchor
================================================================================
MSG: dronerl/BodyState
float64 stamp
float64[3] position
float64[9] rotation
float64[3] velocity
float64 yaw
float64 yaw_rate
float64 step
bool tracking
================================================================================
MSG: dronerl/Command
uint64 sequence
float64 time
float64 capture_stamp
uint64 perception_sequence
uint64 horizon_sequence
uint64 engagement
float64[3] velocity
float64 yaw_rate
float64[3] leg_start
float64[3] leg_end
bool hover
uint64 sender
================================================================================
MSG: dronerl/FenceShape
float64 floor
float64 ceiling
float64 margin
Zone[] zones
================================================================================
MSG: dronerl/Frame
uint64 sequence
float64 time
uint64 engagement
SmallDepth depth
Pose camera
BodyState body
uint8[] colour
================================================================================
MSG: dronerl/Horizon
uint64 sequence
float64 time
uint64 perception_sequence
uint64 engagement
float64[3] position
float64 speed
bool hover
float64[3] leg_start
float64[3] leg_end
================================================================================
MSG: dronerl/Intrinsics
uint32 width
uint32 height
float64 fx
float64 fy
float64 cx
float64 cy
================================================================================
MSG: dronerl/Journal
uint64 sequence
uint64 sender
uint8[] kinds
float64[] times
float64[] keys
Zone[] zones
float64[] odometry
OperatorInput[] operator_inputs
================================================================================
MSG: dronerl/Millimetres
uint32[] shape
uint16[] data
================================================================================
MSG: dronerl/MissionEvent
float64 time
string kind
uint64 engagement
Waypoint[] waypoints
uint64 next_horizon
================================================================================
MSG: dronerl/MissionStatus
float64 time
uint64 engagement
Progress progress
BodyState body
================================================================================
MSG: dronerl/ModelInfo
string path
string sha256
string provider
================================================================================
MSG: dronerl/OperatorInput
uint64 sequence
float64 time
uint64 sender
float64[3] velocity
float64 yaw_rate
bool steering
bool leaving
================================================================================
MSG: dronerl/Perception
uint64 sequence
float64 time
uint64 engagement
SmallDepth depth
Pose camera
BodyState body
float32[] obstacles
SeenFree free
uint8[] colour
================================================================================
MSG: dronerl/Pose
float64[3] position
float64[9] rotation
================================================================================
MSG: dronerl/Progress
uint8 phase
uint32 waypoint
uint32 waypoints
float64 distance_left
================================================================================
MSG: dronerl/SafeCommand
uint64 sequence
float64 time
uint64 sender
uint8 state
uint64 engagement
uint64 bridge
float64[3] velocity
float64 yaw_rate
float64 heading
float64[3] wish
string limit
float64[4] fence_anchor
float64 capture_stamp
float64 odometry_stamp
uint64 perception_sequence
uint64 command_sequence
uint64 aircraft_sequence
uint64 operator_sequence
================================================================================
MSG: dronerl/SeenFree
Millimetres depths
float32[] poses
float32[] balls
================================================================================
MSG: dronerl/SmallDepth
float64 stamp
Millimetres millimetres
Intrinsics intrinsics
float64 known_share
================================================================================
MSG: dronerl/Status
float64 time
uint8 state
uint64 engagement
string summary
string[] events
string[] refusals
string released_by
string limit
bool alarm
bool shadow
float64 hold_allowance
float64 depth_rate
float64 depth_age
FenceShape fence
================================================================================
MSG: dronerl/Telemetry
float64 age
bool in_control
bool in_air
float64 roll
float64 pitch
float64 heading
float64[3] velocity_ned
bool velocity_valid
bool can_hold_position
float64[4] sticks
int64 mode_switch
bool radio_connected
bool failsafe
float64 battery
float64 latitude
float64 longitude
float64 altitude
float64 height
string[] refusals
================================================================================
MSG: dronerl/Truth
float64 time
float64[3] position
float64[3] velocity
float64 yaw
bool collided
float64 least_clearance
float64[3] goal
================================================================================
MSG: dronerl/Waypoint
float64[3] position
float64 speed
================================================================================
MSG: dronerl/Zone
bool keep_out
float64[] vertices
float64 radius
