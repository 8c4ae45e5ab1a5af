# For teleop_twist_joy's teleop_node behind joy's game_controller_node, which numbers every gamepad alike.
# The sticks are a radio's in mode 2. See docs/code.md.
/**:
  ros__parameters:
    require_enable_button: true
    enable_button: 9  # left shoulder: let go, and the aircraft stops
    axis_linear: {x: 3, y: 2, z: 1}  # right stick forward and left; left stick up
    scale_linear: {x: 1.0, y: 0.5, z: 0.5}  # m/s
    axis_angular: {yaw: 0}  # left stick left
    scale_angular: {yaw: 0.6}  # rad/s
