"""The ROS 2 side: messages in, dronerl_core, messages out. This file imports nothing, so that ROS 1 can load `links`."""
