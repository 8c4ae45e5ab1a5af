"""The navigator: rays and state in, a body velocity and a yaw rate out. All of it goes into the ONNX file.

The wayfinder chooses a way. The layers here fly it: they correct a velocity along it for the airframe's inertia, for
what is close, and for what the camera cannot see.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from dronerl_core.policy.observation import RAYS
from dronerl_learn.navigator.state import Named, closing_speed
from dronerl_learn.navigator.wayfinder import Wayfinder

WIDTHS = (256, 256, 128)
FEATURES = 28


class Navigator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wayfinder = Wayfinder()
        sizes = (RAYS + FEATURES, *WIDTHS)
        layers = [layer for pair in zip(sizes, sizes[1:]) for layer in (nn.Linear(*pair), nn.SiLU())]
        self.layers = nn.Sequential(*layers, nn.Linear(sizes[-1], 3))
        # Untrained, it flies straight to the goal and stops there.
        nn.init.zeros_(self.layers[-1].weight)
        nn.init.zeros_(self.layers[-1].bias)

    def forward(self, rays: Tensor, state: Tensor) -> Tensor:
        named = Named(state)
        way = self.wayfinder(rays, named)
        features, direct = self.prepare(rays, named, way)
        return self.command(direct + self.layers(features), named, way)

    def migrated(self, stored: dict[str, Tensor]) -> dict[str, Tensor]:
        """A navigator of release 0.1 has no wayfinder. It gets this one, and does not yet heed the last feature."""
        first = stored.get("layers.0.weight")
        if first is None or first.shape[-1] != RAYS + FEATURES - 1:
            return stored
        return {**self.state_dict(), **stored, "layers.0.weight": nn.functional.pad(first, (0, 1))}

    @staticmethod
    def prepare(rays: Tensor, state: Named, way: Tensor) -> tuple[Tensor, Tensor]:
        """The layers' input, and the velocity along the way, as a share of the cap, that they correct."""
        closing = closing_speed(state) / state.speed
        way_x, way_y, way_z = way.split(1, dim=-1)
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
            way_x - 1,
            way_z * 4,
            state.goal_up.clamp(-3, 3) * 0.5,
            (1 - state.goal_ahead / sight).relu() * 3,
            (1 - closing) * 3,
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
            way_y * 3,
        ]
        return torch.cat(features, -1), way * closing

    @staticmethod
    def command(desired: Tensor, state: Named, way: Tensor) -> Tensor:
        """From a goal-frame share of the cap to the body's axes, with the nose turning to look where it is going."""
        size = ((desired * desired).sum(-1, keepdim=True) + 1e-8).sqrt().clamp(min=1.0)
        velocity = desired * (state.speed / size)
        x, y, z = velocity.split(1, dim=-1)
        cos, sin = state.heading.cos(), state.heading.sin()
        forward, left = cos * x + sin * y, cos * y - sin * x

        # The way outweighs the command, so that braking does not swing the camera round.
        flying = torch.cat([state.velocity_x, state.velocity_y, state.velocity_z], -1)
        gaze_x, gaze_y, _ = (way * (0.2 + 0.45 * state.speed) + 0.35 * flying + 0.25 * velocity).split(1, dim=-1)
        ahead, aside = cos * gaze_x + sin * gaze_y, cos * gaze_y - sin * gaze_x
        error = 2 * torch.atan(aside / ((ahead * ahead + aside * aside).sqrt() + ahead + 1e-4))
        away = (state.goal_ahead - 0.5).clamp(0, 1)  # At the goal there is nothing to look for.
        still_to_come = state.yaw_rate * (0.1 + 0.35 * (state.delay + state.lag))
        turn = (error * away - still_to_come) / (0.1 + 0.75 * state.delay)
        climb = torch.maximum(torch.minimum(z, state.vertical_speed), -state.vertical_speed)
        yaw_rate = torch.maximum(torch.minimum(turn, state.max_yaw_rate), -state.max_yaw_rate)
        return torch.cat([forward, left, climb, yaw_rate], -1)
