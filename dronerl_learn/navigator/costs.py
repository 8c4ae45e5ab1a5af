"""What good flying is, one named cost a term, and how each command should have differed to lower their sum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from dronerl_core.safety.guard.guard import SHORTEST_COMMITMENT
from dronerl_learn.navigator.state import Named, closing_speed
from dronerl_sim.tasks.navigator.environment import OUTCOME, STEP

BLAME_KEPT = 0.5  # a second later; a command is hardly to blame for what could not yet be seen


class Steps(NamedTuple):
    """A stretch of flying. Every tensor is flights by steps by something."""

    rays: Tensor
    advice: Tensor
    way: Tensor  # the wayfinder's, in the goal frame
    features: Tensor
    direct: Tensor
    desired: Tensor  # goal frame, as a share of the speed cap, before that cap is applied
    state: Tensor
    bearing: Tensor  # of the goal
    outcome: Tensor
    episode: Tensor


@dataclass(frozen=True)
class Weights:
    progress: float = 1.0
    swerve: float = 0.1
    height: float = 0.5
    crowding: float = 1.5
    grazing: float = 20.0
    tight_stop: float = 2.0
    overrun: float = 0.5
    blind: float = 1.5
    facing_away: float = 2.0
    jerk: float = 1.0


def turned(vector: Tensor, angle: Tensor) -> Tensor:
    x, y, z = vector.split(1, dim=-1)
    return torch.cat([angle.cos() * x - angle.sin() * y, angle.sin() * x + angle.cos() * y, z], -1)


def critique(steps: Steps, weights: Weights) -> tuple[Tensor, dict[str, float]]:
    """The gradient of the total cost with respect to each desired velocity, and each term's mean."""
    state = Named(steps.state)
    nudge = torch.zeros_like(steps.desired, requires_grad=True)
    desired = steps.desired / steps.desired.norm(dim=-1, keepdim=True).clamp(min=1.0) + nudge
    faster, farther = _consequences(turned(nudge, steps.bearing) * state.speed, steps)
    terms = _terms(state, steps, turned(desired, steps.bearing), faster, farther)
    torch.autograd.backward([getattr(weights, name) * term.sum() for name, term in terms.items()])
    return nudge.grad, {name: float(term.detach().mean()) for name, term in terms.items()}


def _consequences(nudge: Tensor, steps: Steps) -> tuple[Tensor, Tensor]:
    """How velocity and position after each step would move with the commands, through the delay and the lag."""
    count = nudge.shape[1]
    order = torch.arange(count, device=nudge.device)
    elapsed = (order[:, None] - order[None, :] + 1) * STEP
    delay, lag = (steps.outcome[..., OUTCOME[name]] for name in ("delay", "lag"))
    since = (elapsed - delay).relu()
    faster = (-(since - STEP).relu() / lag).exp() - (-since / lag).exp()
    farther = (since.clamp(max=STEP) - lag * faster) * (steps.episode == steps.episode.transpose(1, 2))
    blame = BLAME_KEPT**since
    return (faster * blame * (steps.episode == steps.episode.transpose(1, 2))) @ nudge, (farther * blame) @ nudge


def _terms(state: Named, steps: Steps, desired: Tensor, faster: Tensor, farther: Tensor) -> dict[str, Tensor]:
    seen = {name: steps.outcome[..., columns] for name, columns in OUTCOME.items()}
    velocity = seen["velocity"] + faster
    speed = (velocity.square().sum(-1, keepdim=True) + 1e-6).sqrt()
    direction, closing = turned(steps.way, steps.bearing), closing_speed(state)
    along = _dot(velocity, direction)
    aside = velocity - along * direction
    scale = torch.minimum(state.speed, closing + 1.0)
    cruising = closing >= state.speed
    shortfall = (closing - along) / scale
    off_schedule = smooth_l1_loss(shortfall, shortfall * 0, reduction="none", beta=0.2)
    haste = (state.speed / 2.5).clamp(min=1.0).sqrt()  # The other terms grow with speed, and would win by too much.
    arriving = (1 - state.goal_ahead / 2.5).relu()

    margin = 0.15 + 0.25 * (state.delay + state.lag)  # the guard's, and a little
    clearance = seen["clearance"] + _dot(seen["clearance_grows"], farther)
    knee = torch.minimum(speed, state.acceleration * state.lag)
    stop = speed * SHORTEST_COMMITMENT + (speed.square() - knee.square()) / (2 * state.acceleration) + knee * state.lag
    to_stop = velocity / speed * stop
    stop_moved = farther + seen["tightest_share"] * (to_stop - to_stop.detach())
    path_clearance = seen["path_clearance"] + _dot(seen["path_clearance_grows"], stop_moved)
    overrun = (seen["overrun"] > 0) * (
        seen["overrun"] + stop - stop.detach() + _dot(farther, (velocity / speed).detach())
    )
    exposure = 0.5 + speed.detach() / 3  # A fast pass spends few steps beside each obstacle.

    forward, left, up = turned(velocity, -seen["yaw"]).split(1, dim=-1)
    cone = 0.8 - 0.4 * state.radius  # A large airframe's top leaves the view sooner than its centre does.
    unseen_level = left.abs() * cone.cos() - forward * cone.sin()
    unseen_vertical = (up.abs() - 0.4 * forward.detach().relu() - 0.15).relu()
    # A large airframe must see a place from some way off before it may go there, so it should turn first.
    level_speed = (forward.square() + left.square() + 1e-6).sqrt()
    off_course = (state.heading - steps.way[..., 1:2].atan2(steps.way[..., :1])).cos().acos()
    facing_away = ((off_course - 0.7) / 0.4).clamp(0, 1) * (state.nearest_gap - 0.6).clamp(0, 1) * (1 - arriving)
    height = seen["height"] + farther[..., 2:]
    same = steps.episode[:, 1:] == steps.episode[:, :-1]
    return {
        "progress": torch.where(cruising, shortfall, off_schedule) * haste,
        "swerve": (aside.square().sum(-1, keepdim=True) * (1 + 15 * arriving) + 10 * aside[..., 2:].square())
        / scale.square(),
        "height": (state.radius + 0.9 - height).relu().square() * 4 + (height - 5.5).relu().square(),
        "crowding": (state.clearance + 0.15 - clearance).relu().square() * exposure,
        "grazing": _barrier(margin + 0.05 - clearance) * exposure,
        "tight_stop": _barrier(stop_margin(state.delay, state.lag, speed.detach()) - path_clearance),
        "overrun": overrun,
        "blind": (_barrier(unseen_level, 0.15) + unseen_vertical.square()) / scale.sqrt(),
        "facing_away": _barrier(level_speed - 0.1, 0.3) * facing_away / scale.sqrt(),
        "jerk": (desired[:, 1:] - desired[:, :-1]).square().sum(-1, keepdim=True) * same,
    }


def stop_margin(delay: Tensor, lag: Tensor, speed: Tensor) -> Tensor:
    """The guard's `safety_margin` and no more: a sluggish airframe's stop is so long that any extra makes it crawl."""
    return torch.maximum(0.1 + 0.25 * (delay + lag), (0.2 + 0.04 * speed).clamp(max=0.3))


def _barrier(depth: Tensor, bend: float = 0.4) -> Tensor:
    """Quadratic at first, then linear, so that one crash does not drown a thousand near misses."""
    return smooth_l1_loss(depth.relu(), depth * 0, reduction="none", beta=bend)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1, keepdim=True)
