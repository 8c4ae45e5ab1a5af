"""Link processes: programs that own the connection to an autopilot, with bridge and supervisor as their clients.

Nothing here imports ROS 2, because the OSDK link runs in ROS 1's Python, where the two collide.
"""
