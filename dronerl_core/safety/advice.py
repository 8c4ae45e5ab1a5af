"""What the operator can do about each event whose own words do not say."""

from dronerl_core.safety.events import Event

_GROUPS = {
    "close other programs, and check the power mode with `dronerl doctor`": [Event.FROZE],
    "fly by hand, land, and launch again": [Event.SUPERVISOR_SILENT, Event.SAFE_COMMAND_INVALID],
    "if it stays so, land and launch again": [Event.BRIDGE_SILENT],
    "if it stays so, stop the second launch": [Event.PEER_CHANGED],
    "stop the other one; `dronerl doctor` names the topic": [Event.DUPLICATE_PUBLISHER],
    "check the cable and the autopilot's driver": [Event.TELEMETRY_SILENT],
    "to go on, hover in position mode and engage": [Event.SWITCH_MOVED, Event.PILOT_TOOK_CONTROL],
    "centre them, then engage": [Event.STICK_MOVED],
    "switch it on, or move closer": [Event.RADIO_LOST],
    "land now": [Event.BATTERY_LOW],
    "fly by hand, and expect it to drift": [Event.NO_POSITION_HOLD],
    "let it finish, or take over with the mode switch": [Event.FAILSAFE],
    "hover, engage, and give the goal again": [Event.ODOMETRY_JUMPED],
    "if it stays so, fly by hand to where the camera sees texture nearby": [
        Event.ODOMETRY_FROZEN,
        Event.ODOMETRY_DRIFTS,
        Event.TRACKING_LOST,
    ],
    "move away from steel, or calibrate the compass": [Event.COMPASS_DISAGREES],
    "fly by hand; check the wind and the autopilot's limits": [Event.NOT_FOLLOWING],
    "fly back inside by hand": [Event.FENCE_BREACHED],
    "let it synchronise before the launch": [Event.CLOCK_JUMPED],
    "synchronise the camera's computer, or turn its use_sim_time off": [Event.CLOCK_OFFSET],
    "raise the driver's rate, or lower its resolution": [Event.ODOMETRY_SLOW, Event.DEPTH_SLOW],
    "if it stays so, check the camera with `dronerl doctor`": [Event.ODOMETRY_STALE, Event.DEPTH_STALE],
    "correct the driver's settings": [Event.DEPTH_IN_MILLIMETRES, Event.DEPTH_IN_METRES],
    "fly lower by hand, or land and clean its window": [Event.LIDAR_BLIND],
    "mend it, or launch without it": [Event.SENSOR_FAILED],
    "if it stays so, land and clean it": [Event.DEPTH_COVERED],
    "restart the camera's driver": [Event.DEPTH_STUCK],
    "by hand, turn away from the sun or the dark": [Event.DEPTH_BLIND, Event.COLOUR_UNUSABLE],
    "if it stays so, look for the pipeline's error in the launch's log": [Event.COMMAND_STALE],
    "fly another model": [Event.COMMAND_INVALID],
    "reconnect and give the goal again, or take over": [Event.OPERATOR_LOST],
    "look in the aircraft's own messages for a failed pre-arm check": [Event.TAKE_OFF_FAILED],
    "land by hand, or engage and try again": [Event.LANDING_STOPPED],
    "move the mode switch": [Event.STILL_IN_CONTROL],
}
ADVICE = {event: advice for advice, events in _GROUPS.items() for event in events}
