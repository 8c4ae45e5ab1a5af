"""Does the camera's odometry tell the same story as the autopilot?"""

from __future__ import annotations

import math
from typing import Sequence, Tuple

import numpy as np
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import BodyState
from dronerl_core.parameters.settings import Settings
from dronerl_core.vehicle.link import Telemetry
from dronerl_tools.doctor.findings import Finding, Level, judged

Pair = Tuple[BodyState, Telemetry]  # of the same moment

FEWEST_PAIRS = 10
MOVING = 0.4  # m/s
TURN_TO_SEPARATE = 0.1  # the headings' circular variance; a steady quarter turn gives this
AXES_ADVICE = "declare NED or optical axes in hardware.odometry_axes, or an inverted camera in camera.roll"
FLIP = np.diag([1.0, -1.0, -1.0])  # between forward-right-down and forward-left-up


def check_velocity(pairs: Sequence[Pair]) -> Finding:
    """Compared along the airframe's own axes, so it needs neither north nor a compass."""
    subject = "odometry velocity"
    if len(pairs) < FEWEST_PAIRS:
        return Finding(Level.SKIPPED, subject, "needs odometry and the autopilot's velocity")
    valid = [(body, telemetry) for body, telemetry in pairs if telemetry.velocity_valid]
    if len(valid) < FEWEST_PAIRS:
        return Finding(Level.SKIPPED, subject, "the autopilot has no velocity to trust", "repeat with a good GPS fix")
    ours = np.array([body.rotation.T @ body.velocity for body, _ in valid])
    theirs = np.array([_to_body(telemetry) @ telemetry.velocity_ned for _, telemetry in valid])
    speeds = np.maximum(np.linalg.norm(ours, axis=1), np.linalg.norm(theirs, axis=1))
    moving = speeds > MOVING
    if moving.sum() < FEWEST_PAIRS:
        return Finding(
            Level.SKIPPED, subject, "the aircraft stood still", "repeat while it is carried or flown at 1 m/s"
        )
    error, speed = np.median(np.linalg.norm(ours - theirs, axis=1)[moving]), np.median(speeds[moving])
    return judged(
        error <= max(0.2, 0.25 * speed),
        subject,
        f"{error:.2f} m/s from the autopilot's, at {speed:.1f} m/s",
        "odometry must be in metres with x forward and z up; then check camera.yaw, and calibrate the compass",
    )


def check_tilt(pairs: Sequence[Pair], settings: Settings) -> Finding:
    """A wrong mount tilts the same way at every heading and a leaning odometry frame does not, so a turn can tell."""
    if len(pairs) < FEWEST_PAIRS:
        return Finding(Level.SKIPPED, "tilt", "needs odometry and the autopilot's attitude")
    ups = np.array([(body.rotation[2], -_to_body(telemetry)[:, 2]) for body, telemetry in pairs])
    angle = float(np.median(np.degrees(np.arccos(np.clip(np.sum(ups[:, 0] * ups[:, 1], axis=1), -1, 1)))))
    height = 40 * math.sin(math.radians(angle))
    text = f"odometry and autopilot differ by {angle:.1f} degrees: {height:.1f} m of height in 40 m"
    tolerance = settings.safety.tilt_tolerance
    if angle <= tolerance / 2:
        return Finding(Level.OK, "tilt", text)
    level = Level.WARN if angle <= tolerance else Level.FAIL
    if angle > 30:
        return Finding(level, "tilt", text, AXES_ADVICE)

    # The difference as a complex number, forward + i left, is mount + frame * exp(-i yaw).
    difference = (ups[:, 0] - ups[:, 1])[:, :2] @ np.array([1, 1j])
    turns = np.exp(-1j * np.array([body.yaw for body, _ in pairs]))
    turned = 1 - abs(turns.mean()) > TURN_TO_SEPARATE
    mount, frame = difference.mean(), 0.0
    if turned:
        mount, frame = np.linalg.lstsq(np.column_stack([np.ones_like(turns), turns]), difference, rcond=None)[0]
    if abs(frame) > abs(mount):
        fix = f"the odometry frame leans {math.degrees(abs(frame)):.1f} degrees: restart the camera, keeping it still"
        return Finding(level, "tilt", text, fix)
    camera = settings.camera
    pitch, roll = np.round((camera.pitch - mount.real, camera.roll + mount.imag), 3) + 0.0  # never "-0.000"
    fix = f"set camera.pitch to {pitch:.3f} and camera.roll to {roll:.3f}"
    if not turned:
        fix += ". The odometry frame may lean instead: to tell, repeat while the aircraft turns half a circle"
    return Finding(level, "tilt", text, fix)


def _to_body(telemetry: Telemetry) -> np.ndarray:
    """From north-east-down to forward-left-up."""
    return FLIP @ euler2mat(telemetry.roll, telemetry.pitch, telemetry.heading).T
