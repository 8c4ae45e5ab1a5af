"""A recorded flight as a small GIF: what the camera saw, beside what the aircraft remembered and did."""

from __future__ import annotations

import bisect
import math
from pathlib import Path
from typing import Any, Sequence

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageFont

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import turned as turned_one
from dronerl_core.common.messages import Perception
from dronerl_core.pipeline import DepthStage
from dronerl_nodes.recording.contents import metres_of
from dronerl_tools.bags.flight import RecordedFlight
from dronerl_tools.common.outputs import writing
from dronerl_tools.report.analysis import Track, turned
from dronerl_tools.report.figures import BAND

FRAMES_A_SECOND = 10
MOST_FRAMES = 120  # a longer flight is sped up to fit
DEPTH_SIZE, MAP_SIZE, CAPTION_HEIGHT = (448, 252), (448, 252), 30
PIXELS_A_METRE = 16
FARTHEST = 16.0  # m; the end of the depth colours
SHADES = 24
COLOURS = ("#14181f", "#f1f4f8", "#c9a27a", "#3d9bff", "#ffa526", "#3ddc6e", "#3a424e")
BACKGROUND, WHITE, BARK, BLUE, ORANGE, GREEN, UNKNOWN = range(SHADES, SHADES + len(COLOURS))


def write_animation(flight: RecordedFlight, track: Track | None, out: Path) -> None:
    if track is None or flight.lacks("depth", "info"):
        raise InputError("an animation needs depth and odometry")
    first = flight.mission_events[0].time if flight.mission_events else track.times[0]
    speed_up = max(1, math.ceil((track.times[-1] - first) * FRAMES_A_SECOND / MOST_FRAMES))
    painter = _Painter(flight, track, speed_up)
    frames: list[Image.Image] = []
    for seen in flight.perceptions(DepthStage(flight.settings)):
        if seen.time >= first + len(frames) * speed_up / FRAMES_A_SECOND - 1e-6:
            frames.append(painter.paint(seen))
    if not frames:
        raise InputError("no depth frame has odometry near its stamp, so there is nothing to animate")
    durations = [1000 // FRAMES_A_SECOND] * (len(frames) - 1) + [1500]
    with writing(out):
        frames[0].save(out, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


class _Painter:
    def __init__(self, flight: RecordedFlight, track: Track, speed_up: int) -> None:
        self._flight, self._track, self._speed_up = flight, track, speed_up
        offsets = track.positions[:, :2] - track.positions[0, :2]
        x, y = offsets[np.hypot(*offsets.T).argmax()]
        self._angle = -math.atan2(y, x)  # The flight's longest reach runs from left to right.
        self._font = ImageFont.load_default(14)
        ramp = colormaps["magma_r"](np.linspace(0.05, 0.95, SHADES), bytes=True)[:, :3]
        self._palette = ramp.tobytes() + b"".join(bytes.fromhex(colour[1:]) for colour in COLOURS)

    def paint(self, seen: Perception) -> Image.Image:
        frame = Image.new("P", (DEPTH_SIZE[0] + MAP_SIZE[0], MAP_SIZE[1] + CAPTION_HEIGHT), BACKGROUND)
        frame.putpalette(self._palette)
        metres = metres_of(seen.depth)
        shades = np.where(np.isnan(metres), UNKNOWN, np.sqrt(np.clip(metres / FARTHEST, 0, 1)) * (SHADES - 1))
        frame.paste(Image.fromarray(shades.astype(np.uint8)).resize(DEPTH_SIZE, Image.Resampling.NEAREST), (0, 0))
        frame.paste(self._map(seen), (DEPTH_SIZE[0], 0))
        pen, baseline = ImageDraw.Draw(frame), MAP_SIZE[1] + CAPTION_HEIGHT // 2
        status = _newest(self._flight.statuses, seen.time)
        pace = f" (x{self._speed_up})" if self._speed_up > 1 else ""
        caption = f"{seen.time - self._flight.start:.0f} s{pace}    {np.linalg.norm(seen.body.velocity):.1f} m/s"
        pen.text((8, 6), "depth camera", WHITE, self._font)
        pen.text((DEPTH_SIZE[0] + 8, 6), "from above", WHITE, self._font)
        pen.text((8, baseline), caption, WHITE, self._font, anchor="lm")
        pen.text((170, baseline), status.summary[:70] if status else "", WHITE, self._font, anchor="lm")
        for right, colour, name in ((130, BARK, "remembered"), (76, ORANGE, "policy"), (8, BLUE, "guarded")):
            pen.text((frame.width - right, baseline), name, colour, self._font, anchor="rm")
        return frame

    def _map(self, seen: Perception) -> Image.Image:
        """From above, following the aircraft."""
        flight, body, radius = self._flight, seen.body, self._flight.settings.airframe.radius
        view = Image.new("L", MAP_SIZE, BACKGROUND)
        pen = ImageDraw.Draw(view)

        def pixels(points: Any) -> list[tuple[float, float]]:
            offsets = turned(np.reshape(points, (-1, 3)) - body.position, self._angle)[:, :2] * (1, -1)
            return [(x, y) for x, y in offsets * PIXELS_A_METRE + (0.35 * MAP_SIZE[0], 0.5 * MAP_SIZE[1])]

        def disc(centre: tuple[float, float], size: float, **style: Any) -> None:
            pen.ellipse((centre[0] - size, centre[1] - size, centre[0] + size, centre[1] + size), **style)

        for point in pixels(seen.obstacles[np.abs(seen.obstacles[:, 2] - body.position[2]) < radius + BAND]):
            disc(point, 1.5, fill=BARK)
        pen.line(pixels([*self._track.positions[self._track.times < body.stamp][-600:], body.position]), GREEN, 2)
        for event in (event for event in flight.mission_events if event.time <= seen.time + 0.1):
            for point in pixels([waypoint.in_odometry(seen.localization) for waypoint in event.waypoints]):
                disc(point, 6, fill=GREEN)
        rotors = [turned_one(np.array([0.6 * radius, 0, 0]), body.yaw + math.pi * (2 * n + 1) / 4) for n in range(4)]
        for rotor in pixels(body.position + rotors):
            pen.line([*pixels(body.position), rotor], WHITE, 2)
            disc(rotor, 0.4 * radius * PIXELS_A_METRE, outline=WHITE)
        for commands, colour, width in ((flight.commands, ORANGE, 5), (flight.safe_commands, BLUE, 3)):
            command = _newest(commands, seen.time)
            if command and np.isfinite(command.velocity).all():
                pen.line(pixels([body.position, body.position + turned_one(command.velocity, body.yaw)]), colour, width)
        return view


def _newest(records: Sequence[Any], now: float) -> Any:
    count = bisect.bisect(records, now + 0.02, key=lambda record: record.time)
    return records[count - 1] if count else None
