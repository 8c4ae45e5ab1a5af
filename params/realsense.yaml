# A RealSense D435 or D455 through realsense-ros, with its hole-filling and temporal filters left off:
#   ros2 launch dronerl flight.launch.py params_file:=THIS_FILE
hardware:
  camera: topics
  depth_topic: /camera/camera/depth/image_rect_raw
  info_topic: /camera/camera/depth/camera_info
  # These cameras have no odometry: add openvins.yaml or isaac_ros_visual_slam.yaml, or name your estimator's topic.
  odometry_source: /odometry
  odometry_of: airframe
  # To read the mount from your robot description instead of the numbers below:
  # mount_frame: base_link

# The left infrared imager. Measure your own.
camera:
  forward: 0.1
  left: 0.0175
  up: 0.0
  pitch: 0.0
  min_range: 0.3
  max_range: 10.0
  view_across: 87.0
  view_down: 58.0
