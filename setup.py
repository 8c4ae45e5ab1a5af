"""For pip, which installs everything that needs no ROS. colcon builds from CMakeLists.txt."""

from setuptools import setup

setup()
