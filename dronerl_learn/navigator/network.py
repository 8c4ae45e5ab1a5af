"""The navigator: rays and state in, a body velocity and a yaw rate out. All of it goes into the ONNX file."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from dronerl_core.observation import RAYS, STATE

WIDTHS = (256, 256, 128)
FEATURES = 27


class Named:
    """The columns of a state tensor, by the names in STATE."""

    def __init__(self, state: Tensor) -> None:
        self._columns = dict(zip(STATE, state.split(1, dim=-1)))

    def __getattr__(self, name: str) -> Tensor:
        return self._columns[name]


def approach(state: Named) -> tuple[Tensor, Tensor]:
    """The direction to the goal, and the speed at which to close on it: the cap, until it is time to brake."""
    distance = (state.goal_ahead * state.goal_ahead + state.goal_up * state.goal_up + 1e-8).sqrt()
    direction = torch.cat([state.goal_ahead, state.goal_ahead * 0, state.goal_up], -1) / distance
    braking = 0.6 * state.acceleration
    lost = braking * (0.4 * (state.delay + state.lag) + 0.15)  # speed that could have been shed while responding
    stoppable = (lost * lost + 2 * braking * (distance - 0.35).relu()).sqrt() - lost
    return direction, torch.minimum(torch.maximum(stoppable, distance.clamp(max=0.35)), state.speed)


class Navigator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = (RAYS + FEATURES, *WIDTHS)
        layers = [layer for pair in zip(sizes, sizes[1:]) for layer in (nn.Linear(*pair), nn.SiLU())]
        self.layers = nn.Sequential(*layers, nn.Linear(sizes[-1], 3))
        # Untrained, it flies straight to the goal and stops there.
        nn.init.zeros_(self.layers[-1].weight)
        nn.init.zeros_(self.layers[-1].bias)

    def forward(self, rays: Tensor, state: Tensor) -> Tensor:
        named = Named(state)
        features, direct = self.prepare(rays, named)
        return self.command(direct + self.layers(features), named)

    @staticmethod
    def prepare(rays: Tensor, state: Named) -> tuple[Tensor, Tensor]:
        """The network's input, and the velocity straight to the goal, as a share of the cap, that it corrects."""
        direction, closing = approach(state)
        sight = 3 + 1.5 * state.speed
        nearness = (1 - torch.cat([rays, state.run], -1) / sight).relu()
        velocity = torch.cat([state.velocity_x, state.velocity_y, state.velocity_z], -1)
        crowding = (1 - state.nearest_gap / 1.2).clamp(0, 1.2) * 3
        features = [
            nearness * nearness * 2,
            velocity / (state.speed + 0.5) * 3,
            velocity * 0.5,
            torch.cat([state.nearest_x, state.nearest_y, state.nearest_z], -1) * crowding,
            crowding,
            direction[..., :1] - 1,
            direction[..., 2:] * 4,
            state.goal_up.clamp(-3, 3) * 0.5,
            (1 - state.goal_ahead / sight).relu() * 3,
            (1 - closing / state.speed) * 3,
            state.heading.cos() * 2 - 1,
            state.heading.sin() * 2,
            state.yaw_rate,
            state.speed * 0.5 - 1.5,
            1 / state.speed,
            state.radius * 4 - 2,
            state.clearance * 4 - 2,
            state.delay * 15 - 2,
            state.lag * 5 - 2,
            state.acceleration * 0.5 - 2.5,
            state.max_yaw_rate - 1.75,
        ]
        return torch.cat(features, -1), direction * (closing / state.speed)

    @staticmethod
    def command(wish: Tensor, state: Named) -> Tensor:
        """From a goal-frame share of the cap to the body's axes, with the nose turning to look where it is going."""
        size = ((wish * wish).sum(-1, keepdim=True) + 1e-8).sqrt().clamp(min=1.0)
        x, y, z = (wish * (state.speed / size)).split(1, dim=-1)
        cos, sin = state.heading.cos(), state.heading.sin()
        forward, left = cos * x + sin * y, cos * y - sin * x

        # Look between the command and the goal; at the goal there is nothing to look for.
        away = (state.goal_ahead - 0.5).clamp(0, 1)
        gaze_x, gaze_y = x + (0.1 + 0.25 * state.speed) * away, y + 0.5 * state.velocity_y
        ahead, aside = cos * gaze_x + sin * gaze_y, cos * gaze_y - sin * gaze_x
        error = 2 * torch.atan(aside / ((ahead * ahead + aside * aside).sqrt() + ahead + 1e-4))
        still_to_come = state.yaw_rate * (0.1 + 0.35 * (state.delay + state.lag))
        turn = (error * away - still_to_come) / (0.1 + 0.75 * state.delay)
        climb = torch.maximum(torch.minimum(z, state.vertical_speed), -state.vertical_speed)
        yaw_rate = torch.maximum(torch.minimum(turn, state.max_yaw_rate), -state.max_yaw_rate)
        return torch.cat([forward, left, climb, yaw_rate], -1)
