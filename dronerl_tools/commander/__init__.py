"""Flying from a Python program. docs/code.md is its manual."""

from dronerl_nodes.operator.client import Unanswered
from dronerl_tools.commander.commander import Commander
from dronerl_tools.commander.task import Feedback, Task
from dronerl_tools.flying.piloting import Refused

__all__ = ["Commander", "Feedback", "Refused", "Task", "Unanswered"]
