"""The checks behind `dronerl doctor`. Only `listening` touches ROS; the rest are functions of what it heard."""
