"""The ROS 2 side: messages in, dronerl_core, messages out. No imports here, so that ROS 1 can load `links`."""
