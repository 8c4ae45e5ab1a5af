"""The navigator's first network: which way to go.

It estimates every level bearing's regret, the share by which setting off that way lengthens the journey, and takes the
least. Two good ways round a trunk are therefore never averaged into one that hits it.
"""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor, nn

from dronerl_core.policy.observation import BEARINGS, LONGEST_RAY, RAYS, RINGS
from dronerl_learn.navigator.state import Named
from dronerl_sim.tasks.navigator.teacher import CHORD, WAYS

CHANNELS, MIXINGS, CLIMB_WIDTH, CONTEXT = 24, 2, 64, 8
NEIGHBOURS = ((0.1, 0.07), (-0.1, 0.07), (0.35, 0.2), (-0.35, 0.2))  # rad: each blur's offset and width, at first
CHOOSING, LEARNING = 0.025, 0.15  # regret within which bearings are blended; wider in learning, to rank the runners-up
# Regret for turning from where the nose is heading, and from the velocity. It makes a choice stick, with no memory.
LOYALTY, INERTIA = 0.2, 0.5


def _offsets(bearings: np.ndarray) -> np.ndarray:
    """From each of WAYS, a row each, to each of the bearings."""
    return (bearings - WAYS[:, None] + math.pi) % math.tau - math.pi


def _nearest_rays(ring: int) -> np.ndarray:
    first = RINGS[:ring, 1].sum()
    return first + np.abs(_offsets(BEARINGS[first : first + RINGS[ring, 1]])).argmin(axis=1)


# Each way's own inputs: both level rings at short range, and every ring but the poles at long range.
_OWN_RAYS = torch.tensor(np.array([_nearest_rays(0), _nearest_rays(1), *(RAYS + _nearest_rays(n) for n in range(6))]))
_UNITS = torch.tensor(np.array([np.cos(WAYS), np.sin(WAYS)]), dtype=torch.float32)
_LOG_WIDTHS = torch.tensor(np.log(np.gradient(WAYS)), dtype=torch.float32)


def _drawn(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(rows, columns).uniform_(-1, 1) / math.sqrt(columns))


class Mixing(nn.Module):
    """Each way hears from its neighbours, by weights that all ways share. Tensors are channels by samples by ways."""

    def __init__(self) -> None:
        super().__init__()
        blurs = np.array([np.exp(-(((_offsets(WAYS) - at) / width) ** 2) / 2) for at, width in NEIGHBOURS])
        blurs *= np.gradient(WAYS)
        self.blurs = nn.Parameter(torch.tensor(blurs / blurs.sum(-1, keepdims=True), dtype=torch.float32).mT.clone())
        self.weight, self.bias = _drawn(CHANNELS, 2 * CHANNELS), nn.Parameter(torch.zeros(CHANNELS, 1))

    def forward(self, hidden: Tensor) -> Tensor:
        heard = (hidden.reshape(len(NEIGHBOURS), -1, len(WAYS)) @ self.blurs).reshape(CHANNELS, -1)
        return hidden + torch.addmm(self.bias, self.weight, torch.cat([hidden, heard])).relu()


class Wayfinder(nn.Module):
    own_rays: Tensor
    units: Tensor
    log_widths: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, table in (("own_rays", _OWN_RAYS), ("units", _UNITS), ("log_widths", _LOG_WIDTHS)):
            self.register_buffer(name, table, persistent=False)
        self.from_rays, self.from_context = _drawn(CHANNELS, len(_OWN_RAYS) + 1), nn.Linear(CONTEXT, CHANNELS)
        self.from_bearing = nn.Parameter((_drawn(CHANNELS, 2).detach() @ _UNITS)[:, None] / 2)
        self.mixings = nn.Sequential(*(Mixing() for _ in range(MIXINGS)))
        self.climb = nn.Sequential(nn.Linear(RAYS + CONTEXT, CLIMB_WIDTH), nn.SiLU(), nn.Linear(CLIMB_WIDTH, 1))
        # Untrained, it points straight at the goal.
        self.to_regret = nn.Parameter(torch.zeros(1, CHANNELS))
        nn.init.zeros_(self.climb[-1].weight)
        nn.init.zeros_(self.climb[-1].bias)

    def forward(self, rays: Tensor, state: Named) -> Tensor:
        """The way to fly, as a unit vector in the goal frame."""
        chord, context = _chord(state), _context(state)
        nose = state.heading + 0.3 * state.yaw_rate
        velocity = torch.cat([state.velocity_x, state.velocity_y], -1)
        keeping_on = LOYALTY * _unit(nose) + velocity * (INERTIA * (state.delay + state.lag) / chord)
        regrets = self._regrets(rays, state, chord, context) - keeping_on @ self.units
        level = (self.log_widths - regrets / CHOOSING).softmax(-1) @ self.units.T
        level = level / (level * level + 1e-6).sum(-1, keepdim=True).sqrt()

        away = ((state.goal_ahead - 0.8) / 1.2).clamp(0, 1)  # Close to the goal, the way is straight to it.
        turn = torch.cat([level, self._slope(rays, context)], -1) * (away * state.goal_ahead)
        way = turn + torch.cat([(1 - away) * state.goal_ahead, state.goal_up * 0, state.goal_up], -1)
        return way / (way * way + 1e-9).sum(-1, keepdim=True).sqrt()

    def loss(self, rays: Tensor, state: Tensor, advice: Tensor, ranked: int) -> tuple[Tensor, Tensor]:
        """Against the teacher's advice: the regret of its choices on the first `ranked` samples, and its slope's error.

        With the entropy term, the first is least when every estimate is the mean of the true regret, less a constant.
        """
        context, few = _context(Named(state)), Named(state[:ranked])
        estimates = self._regrets(rays[:ranked], few, _chord(few), context[:ranked])
        choice = (self.log_widths - estimates / LEARNING).log_softmax(-1)
        regret = (choice.exp() * (advice[:ranked, :-1] + LEARNING * (choice - self.log_widths))).sum(-1).mean()
        return regret, (self._slope(rays, context) - advice[:, -1:]).square().mean()

    def _regrets(self, rays: Tensor, state: Named, chord: Tensor, context: Tensor) -> Tensor:
        far = torch.minimum(2.5 * chord, state.goal_ahead + 1).clamp(max=LONGEST_RAY)
        blocked = (2 - 2 * torch.cat([rays / chord, rays / far], -1)).relu()
        in_view = _unit(state.heading) @ self.units
        inputs = torch.cat([blocked[:, self.own_rays].transpose(0, 1), in_view[None]])
        hidden = (self.from_rays @ inputs.reshape(len(_OWN_RAYS) + 1, -1)).reshape(CHANNELS, -1, len(WAYS))
        hidden = (hidden + self.from_context(context).T[..., None] + self.from_bearing).relu()
        return (self.to_regret @ self.mixings(hidden.reshape(CHANNELS, -1))).reshape(-1, len(WAYS)) - self.units[0]

    def _slope(self, rays: Tensor, context: Tensor) -> Tensor:
        """Beyond the goal's own, to pass over or under something wide."""
        return self.climb(torch.cat([2 - rays * (2 / LONGEST_RAY), context], -1))


def _unit(angle: Tensor) -> Tensor:
    return torch.cat([angle.cos(), angle.sin()], -1)


def _chord(state: Named) -> Tensor:
    return torch.minimum(CHORD[0] + CHORD[1] * state.speed, state.goal_ahead.clamp(min=0.5))


def _context(state: Named) -> Tensor:
    columns = [
        _chord(state) * 0.5 - 2,
        state.radius * 4 - 2,
        state.clearance * 4 - 2,
        (2 - state.goal_ahead / 6).relu(),
        (state.goal_up / (state.goal_ahead + 1)).clamp(-0.5, 0.5) * 5,
        _unit(state.heading),
        (2 - 2 * state.nearest_gap).relu(),
    ]
    return torch.cat(columns, -1)
