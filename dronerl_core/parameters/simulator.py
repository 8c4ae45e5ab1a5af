"""The simulator node's own parameters, which are also sim.launch.py's arguments."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.declare import Section, parameter


@dataclass(frozen=True)
class Simulator(Section):
    world: str = parameter("forest-25", "A generated world's name, or a CSV, scan or mesh file; in Gazebo, also SDF")
    movers: str = parameter("", "Walkers, vans or a crowd by name, or a CSV file, as in `dronerl eval`")
    engine: str = parameter("dronerl", "Whose physics, depth and contacts", choices=("dronerl", "gazebo"))
    gui: bool = parameter(False, "Open Gazebo's window")
    conditions: str = parameter(
        "field", "Sensor noise, GPS and wind", choices=("clean", "thesis", "field", "gusty", "outdoor", "stereo")
    )
    fault: str = parameter("", "One of the faults that docs/simulation.md lists, as in `dronerl eval`")
    scenery: str = parameter("summer", "What the colour camera sees", choices=("summer", "winter", "beech"))
    seed: int = parameter(0, "Draws the world, the route and the noise, as in `dronerl eval`", within=(0, 2**32 - 1))
    flight: int = parameter(0, "Which of that seed's flights", within=(0, 10**9))
    start: tuple[float, ...] = parameter((), "x, y, z in the world file's own coordinates; drawn if empty", "m")
    goal: tuple[float, ...] = parameter((), "x, y, z that a generated world is built towards; drawn if empty", "m")
    heading: tuple[float, ...] = parameter((), "One compass heading to start at; drawn if empty", "deg")
    on_ground: bool = parameter(False, "Start standing beneath the start, with the motors off")
    clock: str = parameter("lockstep", "Simulated time that waits for the graph, or real", choices=("lockstep", "real"))
    pace: float = parameter(1.0, "Most simulated seconds per real one in lockstep; 0 is no limit", within=(0.0, 100.0))
    depth_rate: float = parameter(20.0, "Depth frames", "Hz", (1.0, 20.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.engine != "gazebo" and (self.gui or self.world_is_sdf):
            raise InputError("an SDF world and gui:=true are for gazebo.launch.py")
        if self.engine == "gazebo" and self.on_ground:
            raise InputError("on_ground:=true is for sim.launch.py: in Gazebo the aircraft neither takes off nor lands")
        if self.world_is_sdf and self.fault:
            raise InputError("a fault is drawn in one of our own worlds, so it does not go with an SDF world")
        if self.movers and (self.fault or self.engine == "gazebo"):
            raise InputError("movers go with neither a fault nor Gazebo")
        goal = self.goal or (self.start if self.world_is_sdf else ())  # Nothing is built towards the goal there.
        if len(self.start) != len(goal) or len(goal) not in (0, 3):
            raise InputError("start and goal go together, each as [x, y, z]")
        if len(self.heading) > 1:
            raise InputError("heading is one number")

    @property
    def world_is_sdf(self) -> bool:
        return self.world.lower().endswith((".sdf", ".world"))
