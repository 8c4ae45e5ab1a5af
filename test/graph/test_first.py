import time

import pytest
from harness import launched

from dronerl_core.messages import Waypoint


@pytest.mark.parametrize("clock", ["lockstep", "real"])
def test_it(tmp_path, clock):
    t = time.time()
    with launched(
        tmp_path, world="thesis", model="straight", speed=2, pace=0, clock=clock, start="0,0,3", goal="0,3,3"
    ) as g:
        g.ready()
        print("ready", time.time() - t)
        g.engage()
        print("engaged", time.time() - t)
        goal = g.client.fly_to([Waypoint(g.truth[-1].goal)])
        g.until(lambda: goal.outcome)
        print(goal.outcome, goal.reason, time.time() - t, g.truth[-1])
        t1 = time.time()
        g.wait(5)
        print("5s in", time.time() - t1)
        print(g.client.release())
    print(time.time() - t, g.launch.output())
