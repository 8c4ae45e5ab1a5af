"""flight.launch.py on a firmware's simulator build, with our simulated camera at the firmware's true pose."""

from __future__ import annotations

import contextlib
import math
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

import numpy as np
import psutil

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length, turned
from dronerl_core.common.geodesy import degrees_at
from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event
from dronerl_core.safety.state_machine import FLYING, MANOEUVRING
from dronerl_nodes.operator.client import Client, Goal
from dronerl_nodes.ros import spinning, topics
from dronerl_nodes.ros.runtime import GraphNode
from dronerl_nodes.simulation.simulated_camera import SimulatedCamera
from dronerl_sim.evaluation import rules
from dronerl_sim.scenarios import Scenario
from dronerl_sim.sensors.gps import ORIGIN
from dronerl_sim.simulation import LONGEST_STEP, Simulation
from dronerl_tools.flying.launched import Launched, private_domain
from dronerl_tools.sitl.aircraft import Aircraft
from dronerl_tools.sitl.builds import Build
from dronerl_tools.sitl.pilot import Pilot
from dronerl_tools.sitl.truth import TrackedAirframe

RESTING_HEIGHT = 0.2  # m, of the airframe's centre on its legs
LAUNCH_WAIT = 300.0  # s; a first start compiles the kernels
READY_WAIT = 30.0
SETTLING = 2.0  # s for the slower processes of a launch to finish loading
RUN_UP = 6.0  # s at most, to reach speed before a fault
WATCH = {"gps": 16.0, "tracking": 12.0, "pipeline": 7.0}  # s after a fault, where the usual is too short to see the end
USUAL_WATCH = 5.0
FLICK = 0.5  # s for which the pilot holds a stick or the switch over


@dataclass(frozen=True)
class Plan:
    binary: Path
    build: type[Build]
    scenario: Scenario
    values: Mapping[str, Any]  # dronerl's parameters
    parameters: Mapping[str, float]  # the firmware's
    heading: float | None  # rad, counter-clockwise from east; drawn if None
    gps: bool
    joystick: bool
    out: Path
    on_ground: bool = False  # the pilot does not take off


@contextlib.contextmanager
def ready(plan: Plan) -> Iterator[Rehearsal]:
    """Hovering at the scenario's start or standing beneath it, under the pilot. Call `leave_the_network` first."""
    with contextlib.ExitStack() as cleanup:
        home = *degrees_at(plan.scenario.start[0], plan.scenario.start[1], ORIGIN), ORIGIN[2]
        build = plan.build(plan.binary, cleanup.enter_context(private_domain()), home)
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dronerl-sitl-")))
        cleanup.enter_context(spinning.ros_context([]))
        wiring = {**build.wiring, **(build.sprung_throttle if plan.on_ground else {})}
        parameters = {**wiring, **({} if plan.gps else build.vision_only), **plan.parameters}
        parameters.update(build.radio_switch(on=False) if plan.joystick else {})
        resting = plan.scenario.take_off + (0.0, 0.0, RESTING_HEIGHT)
        aircraft = Aircraft(build, parameters, folder, plan.out / "firmware.log", resting, plan.joystick)
        cleanup.callback(aircraft.close)
        rehearsal = cleanup.enter_context(contextlib.closing(Rehearsal(plan, aircraft)))
        rehearsal.prepare(parameters)
        yield rehearsal


class Rehearsal:
    """Takes a plan and its running firmware; keeps the camera, the launch and the true `path`; flies and reports."""

    def __init__(self, plan: Plan, aircraft: Aircraft) -> None:
        self._plan, self._aircraft, self._pilot = plan, aircraft, Pilot(aircraft)
        self._arguments = {
            **plan.values,
            "hardware.autopilot": "mavlink",
            "hardware.camera": "topics",
            "hardware.mavlink_url": f"udpin:127.0.0.1:{aircraft.build.link_port}",
        }
        self._settings = Settings.from_values(self._arguments)
        self._node = GraphNode("simulated_camera")
        self._client = Client(topics.AIRCRAFT)
        self._launch: Launched | None = None
        self._launches = 0
        self.path: list[tuple[float, ...]] = []  # since take-off: time, x, y, z, speed, least clearance so far

    @property
    def least_clearance(self) -> float:
        return self._simulation.least_clearance

    @property
    def remarks(self) -> list[str]:
        """What the firmware has told its ground station."""
        return self._aircraft.remarks

    @property
    def pace(self) -> float:
        """The firmware's seconds for each real one, since take-off."""
        (firmware_then, then), (firmware_now, now) = self._clocks_at_take_off, self._clocks()
        return (firmware_now - firmware_then) / (now - then) if now > then else 0.0

    def close(self) -> None:
        if self._launch:
            self._launch.close()
        self._client.close()
        self._node.destroy_node()

    def prepare(self, parameters: Mapping[str, float]) -> None:
        plan, pilot = self._plan, self._pilot
        spare = Simulation(plan.scenario, self._settings.camera, plan.heading)  # loads the kernels, and draws a heading
        spare.advance(LONGEST_STEP)
        spare.depth()
        pilot.connect()
        pilot.set_parameters(parameters)
        if plan.gps:
            pilot.wait_for_position()
        else:
            pilot.switch_gps(on=False)
        pilot.set_parameters(self._aircraft.build.real_time)
        self._start_camera()
        self._start_graph()
        pilot.wait_for_position(set_origin=not plan.gps)
        if plan.on_ground:
            self._stand_by()
        else:
            pilot.take_off(plan.scenario.start[2], spare.airframe.yaw)
            self._simulation.near_the_ground = False
        self._simulation.least_clearance = math.inf  # until now it stood on the ground
        self.path.clear()
        self._clocks_at_take_off = self._clocks()

    def run(self, command: Sequence[str]) -> int:
        """Inside the private network, where `dronerl goto` and the rest find the graph."""
        process = subprocess.Popen(command)
        spinning.spin_until(lambda: process.poll() is not None or spinning.interrupted())
        spinning.spin_until(lambda: process.poll() is not None, 5.0)  # Ctrl-C reached it too, and it releases first
        process.terminate()
        return process.wait()

    def change_battery(self) -> bool:
        """If the motors are off. The computer loses its power meanwhile, so the launch starts again."""
        if not self._pilot.wait(lambda: not self._aircraft.armed, seconds=2.0):  # PX4's heartbeat comes once a second
            return False
        self._pilot.change_battery()
        self._start_graph()
        self._stand_by()
        return True

    def settle(self) -> None:
        """A moment more, so that even the shortest rehearsal has a path and a pace."""
        spinning.spin_until(lambda: False, 0.6)

    def fly(self) -> dict[str, Any]:
        """To the scenario's goal, and then back to the pilot."""
        client, scenario = self._client, self._plan.scenario
        goal, began = self._set_off(scenario.goal), self._simulation.time
        over = self._pilot.wait(
            lambda: goal.outcome or self.least_clearance <= 0 or client.mission.progress.phase is Phase.BLOCKED,
            seconds=rules.time_limit(scenario, self._settings.flight.speed),
        )
        duration, arrived = self._simulation.time - began, goal.outcome == "arrived"
        reason = "" if arrived or not over else goal.reason or client.mission.progress.reason
        released = client.release()
        self._pilot.pause(rules.AFTER_STOP)
        outcome = rules.ARRIVED if arrived else rules.STOPPED if over else rules.TIMED_OUT
        return {
            "outcome": rules.COLLIDED if self.least_clearance <= 0 else outcome,
            "reason": reason if self.least_clearance > 0 else "",
            "time": duration,
            "goal_distance": length(self._simulation.airframe.position - scenario.goal),
            "released": released,
        }

    def suffer(self, fault: str) -> dict[str, Any]:
        """Flies towards the farther end of the route, has the fault at speed, and watches what follows."""
        client, pilot, scenario = self._client, self._pilot, self._plan.scenario
        airframe = self._simulation.airframe
        self._set_off(max((scenario.goal, scenario.start), key=lambda end: length(end - airframe.position)))
        pilot.wait(lambda: length(airframe.velocity) > 0.9 * self._settings.flight.speed, seconds=RUN_UP)
        place, speed, first, began = airframe.position, length(airframe.velocity), len(self.path), time.monotonic()
        engagement, modes, alarms, handed_back = client.status.engagement, [], [], []

        def watch() -> None:
            self._aircraft.ask_for_heartbeat()
            if self._aircraft.mode != self._aircraft.build.firmware.commanded:
                modes.append(self._aircraft.mode_name)
                handed_back.append(time.monotonic() - began)
            alarms.append(client.status.alarm)

        self._inject(fault)
        pilot.wait(lambda: False, seconds=FLICK, meanwhile=watch)
        self._aircraft.sticks.update(roll=0.0)
        if fault == "switch":  # back, to the mode that stops the aircraft
            pilot.select(position_mode=True)
        pilot.wait(lambda: False, seconds=WATCH.get(fault, USUAL_WATCH), meanwhile=watch)
        bridge = client.aircraft()
        return {
            "fault": fault,
            "speed": speed,
            # A dead supervisor says nothing, and then the bridge names the cause.
            "cause": bridge.ended_by if client.status.engagement == engagement else client.status.released_by,
            "handed_back_after": handed_back[0] if handed_back else None,
            "travelled": max(math.dist(row[1:3], place[:2]) for row in self.path[first:]),
            "modes": list(dict.fromkeys(modes)),
            "alarm": any(alarms),
        }

    def recover(self, fault: str) -> None:
        pilot = self._pilot
        if fault == "radio":
            pilot.switch_radio(on=True)
        elif fault == "gps":
            pilot.switch_gps(on=True)
        elif fault == "tracking":
            self._simulation.change_camera(tracking_lost=False)
        pilot.wait_for_position()
        pilot.take_over()
        pilot.hover_at(self._plan.scenario.start[2])
        if fault in ("pipeline", "supervisor", "bridge"):
            self._start_graph()

    def _stand_by(self) -> None:
        aircraft, client = self._aircraft, self._client
        self._pilot.stand_by()
        self._pilot.wait(lambda: aircraft.ready_to_arm, "pass its pre-arm checks")
        self._pilot.wait(lambda: client.status.refusals == (Event.ON_GROUND.words,), seconds=READY_WAIT)

    def _inject(self, fault: str) -> None:
        assert self._launch
        if fault == "switch":
            self._pilot.select(position_mode=False)
        elif fault == "stick":
            self._aircraft.sticks.update(roll=0.3)
        elif fault == "radio":
            self._pilot.switch_radio(on=False)
        elif fault == "gps":
            self._pilot.switch_gps(on=False)
        elif fault == "tracking":
            self._simulation.change_camera(tracking_lost=True)
        elif fault == "reset":
            self._simulation.change_camera(odometry_resets=self._simulation.camera_faults.odometry_resets + 1)
        elif fault == "link":
            children = psutil.Process(self._launch.process.pid).children()
            next(child for child in children if "dronerl_nodes.links.mavlink" in child.cmdline()).kill()
        else:
            self._launch.node(fault).kill()

    def _set_off(self, point: np.ndarray) -> Goal:
        client = self._client
        self._pilot.wait(lambda: not client.status.refusals, seconds=READY_WAIT)
        if refusals := client.engage():
            raise InputError(f"the aircraft was not engaged: {'; '.join(refusals)}")
        body, airframe = client.wait_for_mission().body, self._simulation.airframe
        return client.fly_to([Waypoint(body.position + turned(point - airframe.position, body.yaw - airframe.yaw))])

    def _start_camera(self) -> None:
        self._epoch = time.time()
        airframe: Any = TrackedAirframe(self._aircraft.track, self._epoch)
        self._simulation = Simulation(self._plan.scenario, self._settings.camera, airframe=airframe)
        self._camera = SimulatedCamera(self._node, self._simulation, self._epoch, settings=self._settings)
        self._node.every_real(LONGEST_STEP / 5, self._follow_firmware)

    def _follow_firmware(self) -> None:
        simulation = self._simulation
        due = int((time.time() - self._epoch - simulation.time) / LONGEST_STEP)
        state = self._client.status.state if self._client.status else None
        # From a take-off or a landing of the computer's, until it next flies.
        if state in (*MANOEUVRING, *FLYING) or not self._aircraft.armed:
            simulation.near_the_ground = state not in FLYING
        for _ in range(due):
            simulation.advance(LONGEST_STEP)
            motion = *simulation.airframe.position, length(simulation.airframe.velocity)
            self.path.append((simulation.time, *motion, simulation.least_clearance))
        if due:
            self._camera.publish()

    def _start_graph(self) -> None:
        client = self._client
        if self._launch:
            self._launch.close()
            self._pilot.pause(0.3)  # for its last messages
        self._launches += 1
        log = self._plan.out / ("launch.log" if self._launches == 1 else f"launch-{self._launches}.log")
        client.status = client.mission = None
        launch = self._launch = Launched("flight.launch.py", self._arguments, log)
        self._pilot.wait(lambda: (client.status and client.mission) or not launch.running, seconds=LAUNCH_WAIT)
        if not (client.status and client.mission):
            raise InputError(f"flight.launch.py did not start: see {log}")
        self._pilot.pause(SETTLING)

    def _clocks(self) -> tuple[float, float]:
        message = self._aircraft.heard["SYSTEM_TIME"]
        return message.time_boot_ms / 1000, message._timestamp
