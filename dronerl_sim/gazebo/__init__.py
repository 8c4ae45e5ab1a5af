"""Gazebo in place of our own physics, depth rendering and collision check."""
