# Odometry from OpenVINS, on the IMU of a RealSense D435i or D455:
#   ros2 launch dronerl flight.launch.py params_file:=realsense.yaml,openvins.yaml
#
# OpenVINS publishes nothing until a second after it has initialised, which takes some motion. It has no flag for lost
# tracking: a pose that diverges is left to the supervisor's own checks.
hardware:
  # At the IMU's rate, in a level frame with z up.
  odometry_source: /ov_msckf/odomimu
  # The message calls its child frame "imu", and OpenVINS puts that on /tf only. The camera's driver has the same IMU in
  # static TF, with its optical axes, while its gyro is enabled. For another IMU, publish and name your own frame.
  odometry_of: tf
  odometry_frame: camera_gyro_optical_frame
