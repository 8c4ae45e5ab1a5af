# A ZED 2i through Stereolabs' zed-ros2-wrapper, 4.2 to 5.4. Start the wrapper first, with drivers/zed_ros2_wrapper.yaml:
#   ros2 launch dronerl flight.launch.py params_file:=THIS_FILE
hardware:
  camera: topics
  # The launch asks this node for its frame rate and range, and refuses settings that would harm a flight.
  zed_wrapper: /zed/zed_node
  depth_topic: /zed/zed_node/depth/depth_registered
  # For a monocular model. Wrappers from 5.1 on call it /zed/zed_node/rgb/color/rect/image.
  colour_topic: /zed/zed_node/rgb/image_rect_color
  info_topic: /zed/zed_node/depth/camera_info
  # The wrapper's odometry is that of the mounting screw, and its static TF leads from there to the left eye.
  odometry_source: /zed/zed_node/odom
  odometry_of: tf
  # While it is lost, the wrapper repeats its last pose, and says so only here.
  tracking_topic: /zed/zed_node/pose/status

# The left eye, for a camera centred under the nose of an M300. Measure your own.
camera:
  forward: 0.2059
  left: 0.06
  up: -0.1778
  pitch: 0.0
