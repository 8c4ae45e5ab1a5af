# A ZED 2i through Stereolabs' zed-ros2-wrapper:
#   ros2 launch dronerl flight.launch.py params_file:=THIS_FILE
#
# Set these in the wrapper's own configuration. The first two are true by default, and then closing a loop resets the
# odometry in mid-flight:
#   pos_tracking.area_memory: false
#   pos_tracking.reset_odom_with_loop_closure: false
#   depth.depth_stabilization: 0
#   depth.openni_depth_mode: false     (millimetres cannot tell open sky from a missing measurement)
#   depth.max_depth: 20.0
hardware:
  camera: topics
  depth_topic: /zed/zed_node/depth/depth_registered
  # For a monocular model. Wrappers from 5.1 on call it /zed/zed_node/rgb/color/rect/image.
  colour_topic: /zed/zed_node/rgb/image_rect_color
  info_topic: /zed/zed_node/depth/camera_info
  # The wrapper's odometry is that of the mounting screw, and its static TF leads from there to the left eye.
  odometry_source: /zed/zed_node/odom
  odometry_of: tf
  # Pose and depth are both stamped on arrival, about 2.5 frames after exposure. Keep this equal to exposure_delay.
  odometry_delay: 0.083

# The left eye, for a camera centred under the nose of an M300. Measure your own.
camera:
  forward: 0.2059
  left: 0.06
  up: -0.1778
  pitch: 0.0
  exposure_delay: 0.083
