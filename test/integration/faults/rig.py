"""Supervisor, bridge and simulated aircraft on a fake clock, with a hand on every wire between them."""

import dataclasses
import math

import numpy as np

from dronerl_core.common.errors import UnplacedError
from dronerl_core.common.messages import Command, Intrinsics, Perception, Pose, SeenFree, SmallDepth
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.settings import Settings
from dronerl_core.pipeline import DepthStage
from dronerl_core.safety.bridge import Bridge
from dronerl_core.safety.messages import State
from dronerl_core.safety.supervisor import Supervisor
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.vehicle.dji import DirectLink, SimulatedDji

TICK = 0.05
CRUISE = 2.0
DEPTH_AGE = 0.1
CELLS = Intrinsics.from_field_of_view(8, 4, 102, 69)
NOTHING_SEEN = SeenFree(
    np.zeros((0, 4, 8), np.uint16),
    np.zeros((0, 12), np.float32),
    np.zeros((0, 6), np.float32),
    np.zeros(0, np.uint16),
    np.zeros((0, 2)),
    np.zeros((0, 4), np.float32),
)


def mute(message):
    return None


def altered(**changes):
    return lambda message: dataclasses.replace(message, **changes)


class Rig:
    """Unless `seeing`, depth frames are made up and the guard watches only the fence, which is much quicker.

    `wires[name]` alters each message on that wire, or drops it by returning None. A node in `stopped` does not run.
    """

    def __init__(
        self, values=(), airframe="m300", conditions="field", seed=1, heading=None, world="thesis", seeing=False
    ):
        values = {"airframe.name": airframe, "flight.speed": CRUISE, "flight.guard": seeing, **dict(values)}
        self.settings = Settings.from_values(values)
        self.scenario = draw_scenario(world, airframe, conditions, seed)
        self.simulation = Simulation(self.scenario, heading=heading)
        self.airframe = self.simulation.airframe
        self.dji = SimulatedDji(self.airframe, seed)
        self.link = DirectLink(self.dji)
        self.supervisor, self.bridge = Supervisor(self.settings, sender=100), Bridge(self.settings, sender=200)
        self.wires, self.stopped = {}, set()
        self.clock_error = 0.0
        self.depth_period = TICK
        self.velocity, self.yaw_rate, self.hover = (0.0, 0.0, 0.0), 0.0, False  # what the policy asks for
        self.each_tick = lambda: None
        self.requests = 0
        self.log = []  # everything that the aircraft received
        self.states = set()
        self.body = self.safe = self.leg = None
        self._perceiver = DepthStage(self.settings) if seeing else None
        self._estimator = Estimator(self.settings.camera)
        self._frames, self._next_frame = 0, 0.0
        self._had_authority = self._takeover_seen = False

    @property
    def time(self):
        return self.dji.time

    @property
    def now(self):
        return self.simulation.time + self.clock_error

    @property
    def status(self):
        return self.supervisor.status(self.now)

    @property
    def speed(self):
        return float(np.linalg.norm(self.airframe.velocity))

    @property
    def frame_due(self):
        return self.time >= self._next_frame - 1e-9

    def request(self):
        refusals = self.supervisor.engage(self.now, self.now)
        self.requests += not refusals
        return refusals

    def engage(self):
        self.run(1.5)
        assert self.request() == []
        self.leg = self.body.position, self.body.position
        self.run(0.2)
        assert self.supervisor.state is State.ACTIVE
        return self

    def cruise(self, velocity=(CRUISE, 0.0, 0.0)):
        self.engage().velocity = velocity
        self.run(2.0)
        assert self.dji.authority and self.speed > 0.5 * math.hypot(*velocity)
        return self

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.step()

    def step(self):
        self.simulation.advance(TICK)
        self.dji.advance(TICK)
        self.each_tick()
        now, supervisor, bridge = self.now, self.supervisor, self.bridge
        if "bridge" not in self.stopped:
            telemetry = self.link.telemetry()
            self._takeover_seen |= self._had_authority and not telemetry.in_control
            bridge.on_telemetry(self._through("telemetry", telemetry), now)
            self._deliver("aircraft", bridge.state(now), supervisor.on_aircraft)
        self._sense()
        if "supervisor" not in self.stopped:
            self.safe = supervisor.step(now, self.time)
            self.states.add(self.safe.state)
            supervisor.direct.apply(self.link)
            if "bridge" not in self.stopped and (safe := self._through("safe", self.safe)):
                bridge.on_command(safe, now)
        if "bridge" not in self.stopped:
            bridge.step(now, self.time).apply(self.link)
        self._check_invariants()

    def restart_bridge(self):
        """It cannot know what the old one saw, so authority that it finds is left over, and gets a zero."""
        self.bridge = Bridge(self.settings, sender=self.bridge.state(self.now).sender + 1)
        self._had_authority = self._takeover_seen = False

    def since(self, onset, kind):
        return [entry for entry in self.log if entry.time > onset + 1e-9 and entry.kind == kind]

    def _through(self, wire, message):
        return self.wires.get(wire, lambda same: same)(message)

    def _deliver(self, wire, message, receive):
        message = self._through(wire, message)
        if message is not None and "supervisor" not in self.stopped:
            receive(message, self.now)

    def _sense(self):
        odometry = self.simulation.odometry()
        self.body = self._estimator.update(odometry) or self.body
        self._deliver(
            "odometry", altered(stamp=odometry.stamp + self.clock_error)(odometry), self.supervisor.on_odometry
        )
        if self._perceiver:
            self._perceiver.on_odometry(odometry)
        if not self.frame_due:
            return
        self._next_frame = max(self._next_frame + self.depth_period, self.time)
        perception = self._perceive()
        if perception is None:
            return
        self._deliver("perception", perception, self.supervisor.on_perception)
        leg = self.leg or (self.body.position, self.body.position)
        command = Command(
            sequence=perception.sequence,
            time=self.now,
            capture_stamp=perception.depth.stamp,
            perception_sequence=perception.sequence,
            horizon_sequence=perception.sequence,
            engagement=perception.engagement,
            velocity=np.array(self.velocity),
            yaw_rate=self.yaw_rate,
            leg_start=leg[0],
            leg_end=leg[1],
            hover=self.hover,
            sender=300,
        )
        self._deliver("command", command, self.supervisor.on_command)

    def _perceive(self):
        if self._perceiver:
            stamp, metres = self.simulation.depth()
            self._perceiver.on_engagement(self.supervisor.engagement)
            try:
                return self._perceiver.perceive(metres, self.simulation.intrinsics, stamp, self.now)
            except UnplacedError:
                return None
        self._frames += 1
        millimetres = (np.arange(32)[::-1].reshape(4, 8) * 200 + 3000 + self._frames % 100).astype(np.uint16)
        depth = SmallDepth(self.now - DEPTH_AGE, millimetres, CELLS, 0.95)
        camera, points = Pose(self.body.position, self.body.rotation), np.zeros((0, 3), np.float32)
        return Perception(
            self._frames, self.now, self.supervisor.engagement, depth, camera, self.body, points, NOTHING_SEEN
        )

    def _check_invariants(self):
        """These hold in every scenario."""
        fresh, airframe = list(self.dji.received), self.settings.airframe
        self.dji.received.clear()
        self.log += fresh
        if any(entry.kind == "obtain" for entry in fresh):
            assert len(self.since(-1, "obtain")) <= self.requests, "authority was asked for without a request"
            self._had_authority = self._takeover_seen = False
        self._had_authority |= self.dji.authority and self.bridge.news[0]
        for entry in fresh:
            if entry.kind == "joystick":
                x, y, z, yaw = entry.joystick
                assert not self._takeover_seen, "a setpoint followed a takeover"
                assert math.hypot(x, y, z) <= self.settings.flight.speed + 1e-9
                assert abs(z) <= airframe.vertical_speed + 1e-9 and abs(yaw) <= math.degrees(airframe.yaw_rate) + 1e-9
