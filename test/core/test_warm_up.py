"""A kernel that is first called in flight stalls its process: for seconds, if it is not yet in the cache."""

import subprocess
import sys

FLY = """
import sys
from numba.core.dispatcher import Dispatcher
from dronerl_core import Stack
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.campaign import Campaign

FOLDERS = "safety", "planning", "policy", "estimation"  # the simulator calls some of the others' kernels itself

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("dronerl_core.")]
    kernels = [kernel for module in modules for kernel in vars(module).values() if isinstance(kernel, Dispatcher)]
    kernels = [kernel for kernel in kernels if kernel.__module__.split(".")[1] in FOLDERS]
    return {(kernel.__name__, len(kernel.signatures)) for kernel in kernels}

settings = Settings.from_values({"airframe.name": "ardupilot", "flight.speed": 5.0})
Stack(settings)
before = loaded()
assert before and Campaign("forest-25", settings, "field").fly(0).time > 5
print(*sorted(loaded() - before))
"""


def test_no_kernel_is_loaded_in_flight(request):
    late = subprocess.check_output([sys.executable, "-c", FLY], cwd=request.config.rootpath, text=True)
    assert not late.strip()
