"""NavRL's released policy (Xu et al., 2025; MIT licence) as a rival, with perfect rays and movers' true states.

This is its network alone, without the velocity-obstacle shield of its ROS node. It was not trained to stop, so our own
position hold flies the last two metres for it, and whenever nothing is within its range.
"""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dronerl_core.common.frames import length, turned
from dronerl_core.common.messages import Horizon, Perception
from dronerl_core.parameters.flight import STRAIGHT
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.policy import Policy
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.evaluation.flight import FlightResult, fly
from dronerl_sim.simulation import Simulation

RANGE, BEARINGS, ELEVATIONS = 4.0, 36, (-10.0, 0.0, 10.0, 20.0)
TOP_SPEED = 2.0  # m/s on each axis
MOVERS, MOVER_WIDTH_STEP, TALL = 5, 0.25, 1.0  # the nearest; m; and m, over which a mover counts as endless
HANDOVER = 2.0  # m from the goal


class NavRL(Policy):
    def __init__(self, settings: Settings, simulation: Simulation, weights: str) -> None:
        super().__init__(settings.updated({"flight.model": STRAIGHT}))
        self._simulation, self._weights = simulation, _load(weights)
        route = simulation.scenario.goal - simulation.scenario.start
        self._bearing = math.atan2(route[1], route[0])  # Its frame is fixed, from the start toward the goal.
        bearings, elevations = np.meshgrid(
            self._bearing + np.arange(BEARINGS) * math.tau / BEARINGS, np.radians(ELEVATIONS), indexing="ij"
        )
        level = np.cos(elevations)
        self._rays = np.stack([level * np.cos(bearings), level * np.sin(bearings), np.sin(elevations)], -1).reshape(
            -1, 3
        )

    def decide(self, perception: Perception, horizon: Horizon) -> tuple[np.ndarray, float]:
        body, airframe = perception.body, self._simulation.airframe
        direct, yaw_rate = super().decide(perception, horizon)
        ranges = self._simulation.scenario.world.cast_rays(airframe.position, self._rays, RANGE)
        nearness = RANGE - np.minimum(ranges, RANGE).reshape(BEARINGS, -1)
        ahead, movers = horizon.leg_end - body.position, self._movers()
        if horizon.hover or length(ahead) < HANDOVER or not (nearness.any() or movers.any()):
            return direct, yaw_rate
        leg = horizon.leg_end - horizon.leg_start
        frame = math.atan2(leg[1], leg[0])
        ahead = turned(ahead, -frame)
        state = [*ahead / length(ahead), math.hypot(*ahead[:2]), ahead[2], *turned(airframe.velocity, -self._bearing)]
        return turned(self._velocity(nearness, movers, np.array(state)), frame - body.yaw), yaw_rate

    def _movers(self) -> np.ndarray:
        """For each: its direction, level distance and height; its velocity; and the classes of its width and height."""
        simulation, rows = self._simulation, np.zeros((MOVERS, 10))
        movers = simulation.movers
        if movers is None:
            return rows
        offsets, velocities = (
            movers.centres(simulation.time) - simulation.airframe.position,
            movers.velocities(simulation.time),
        )
        distances = np.hypot(offsets[:, 0], offsets[:, 1])
        for row, mover in zip(rows, np.argsort(distances)[: np.count_nonzero(distances <= RANGE)]):
            width, _, height = 2 * movers.shapes[mover, :3]
            offset = turned(offsets[mover] * (1, 1, height <= TALL), -self._bearing)
            row[:8] = (
                *offset / max(length(offset), 1e-6),
                distances[mover],
                offset[2],
                *turned(velocities[mover], -self._bearing),
            )
            row[8:] = width / MOVER_WIDTH_STEP - 1, height * (height <= TALL)
        return rows

    def _velocity(self, nearness: np.ndarray, movers: np.ndarray, state: np.ndarray) -> np.ndarray:
        image = nearness[None]
        for layer, (down, across) in ((0, (1, 1)), (2, (2, 1)), (4, (2, 2))):
            weight, bias = self._layer(f"feature_extractor.module.0.module.{layer}")
            windows = sliding_window_view(np.pad(image, ((0, 0), (2, 2), (1, 1))), (5, 3), axis=(1, 2))[
                :, ::down, ::across
            ]
            image = np.tensordot(weight, windows, ((1, 2, 3), (0, 3, 4))) + bias[:, None, None]
            image = np.where(image > 0, image, np.expm1(np.minimum(image, 0)))
        rays = self._normalised(
            self._linear(image.ravel(), "feature_extractor.module.0.module.7"), "feature_extractor.module.0.module.8"
        )
        movers = self._dense(self._dense(movers.ravel(), "1.module.1", 0), "1.module.1", 3)
        features = self._dense(self._dense(np.concatenate([rays, movers, state]), "3.module", 0), "3.module", 3)
        alpha, beta = (
            1 + np.logaddexp(0, self._linear(features, f"actor.module.0.module.{head}_layer"))
            for head in ("alpha", "beta")
        )
        return TOP_SPEED * (2 * alpha / (alpha + beta) - 1)

    def _dense(self, values: np.ndarray, block: str, first: int) -> np.ndarray:
        values = self._linear(values, f"feature_extractor.module.{block}.{first}")
        return self._normalised(np.maximum(values, 0.01 * values), f"feature_extractor.module.{block}.{first + 2}")

    def _linear(self, values: np.ndarray, name: str) -> np.ndarray:
        weight, bias = self._layer(name)
        return weight @ values + bias

    def _normalised(self, values: np.ndarray, name: str) -> np.ndarray:
        weight, bias = self._layer(name)
        return (values - values.mean()) / math.sqrt(values.var() + 1e-5) * weight + bias

    def _layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def fly_navrl(campaign: Campaign, weights: str, number: int) -> FlightResult:
    scenario, settings = campaign.scenario(number), campaign.settings
    simulation = Simulation(scenario, settings.camera)
    return fly(scenario, settings, NavRL(settings, simulation, weights), simulation=simulation)


@functools.lru_cache(maxsize=1)
def _load(path: str) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return {name: stored[name].astype(np.float64) for name in stored}
