# Odometry from Isaac ROS Visual SLAM, on a RealSense as its isaac_ros_visual_slam_realsense.launch.py starts one:
#   ros2 launch dronerl flight.launch.py params_file:=realsense.yaml,isaac_ros_visual_slam.yaml
#
# Change these in that launch file:
#   enable_depth: True    on the camera; it is off there
#   base_frame            a frame that is level when the node starts. The odometry frame is that frame's first pose, and
#                         is not aligned with gravity: with a pitched camera use base_link, and start on level ground
# Leave override_publishing_stamp false. While tracking is lost no odometry is published, so the aircraft holds.
hardware:
  # That launch file has the camera's topics one level up from realsense-ros's default.
  depth_topic: /camera/depth/image_rect_raw
  info_topic: /camera/depth/camera_info
  # The smooth pose, which closing a loop does not move. Its child frame is base_frame.
  odometry_source: /visual_slam/tracking/odometry
  odometry_of: tf
