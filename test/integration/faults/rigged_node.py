"""`rigged_node.py supervisor|bridge --ros-args ...`: that node, with faults that only a test may have.

SIGUSR1 makes a callback raise. SIGUSR2 steps this process's wall clock five seconds ahead, and the next one back.
"""

import signal
import sys

from dronerl_nodes.nodes.bridge import BridgeNode
from dronerl_nodes.nodes.supervisor import SupervisorNode
from dronerl_nodes.ros import runtime

signals = []


class Rigged({"supervisor": SupervisorNode, "bridge": BridgeNode}[sys.argv[1]]):
    def __init__(self):
        super().__init__()
        self.every_real(0.01, self.fail_if_told)

    def fail_if_told(self):
        if signal.SIGUSR1 in signals:
            signals.remove(signal.SIGUSR1)
            raise RuntimeError("as the test asked")

    def now(self):
        return super().now() + 5.0 * (signals.count(signal.SIGUSR2) % 2)


for number in (signal.SIGUSR1, signal.SIGUSR2):
    signal.signal(number, lambda number, _: signals.append(number))
sys.exit(runtime.run(Rigged))
