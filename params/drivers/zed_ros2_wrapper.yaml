# For zed-ros2-wrapper itself, 4.2 to 5.4:
#   ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i ros_params_override_path:=THIS_FILE
# Add publish_map_tf:=false to that line, since dronerl publishes map > odom.
/**:
  ros__parameters:
    general:
      grab_resolution: HD720
      grab_frame_rate: 30
      pub_resolution: CUSTOM
      pub_downscale_factor: 2.0
      pub_frame_rate: 30.0
    depth:
      depth_stabilization: 0     # smoothing delays a new obstacle
      openni_depth_mode: false   # millimetres cannot tell open sky from a missing measurement
      max_depth: 20.0
    pos_tracking:
      area_memory: false
      reset_odom_with_loop_closure: false
