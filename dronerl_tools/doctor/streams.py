"""Checks of what the camera's driver and the bridge publish."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Sequence

import numpy as np

from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.monitors.inputs import NOMINAL_PERIOD
from dronerl_core.vehicle.link import Telemetry
from dronerl_tools.doctor.findings import Finding, Level, judged

FUTURE = 0.02  # a stamp this far ahead comes from another clock


@dataclass
class Stream:
    """One topic, as it was heard."""

    subject: str
    topic: str
    type: str
    slowest: float  # Hz
    arrivals: list[float] = field(default_factory=list)  # on the stamps' clock
    stamps: list[float] = field(default_factory=list)
    published_types: list[str] = field(default_factory=list)  # one for each publisher
    deaf: list[str] = field(default_factory=list)  # subscribers that a publisher's QoS cannot serve, and why


def check_stream(stream: Stream, seconds: float) -> list[Finding]:
    subject, topic, types = stream.subject, stream.topic, stream.published_types
    if not types:
        fix = "start its driver in this ROS domain, and compare the hardware.*_topic parameters with `ros2 topic list`"
        return [Finding(Level.FAIL, subject, f"nothing publishes {topic}", fix)]
    if types != [stream.type]:
        text = f"{topic} is published as {', '.join(types)}"
        return [Finding(Level.FAIL, subject, text, f"it needs one publisher, of {stream.type}")]
    rate = len(set(stream.stamps)) / seconds
    fix = f"it needs {stream.slowest:g} Hz: see the driver's log, the power mode, and try a smaller image"
    fix_qos = "make that subscriber best effort and volatile, or the publisher reliable"
    return [
        judged(rate >= stream.slowest, subject, f"{rate:.1f} Hz on {topic}", fix),
        *(Finding(Level.WARN, "QoS", f"{topic} does not reach {who}", fix_qos) for who in stream.deaf),
    ]


def check_clock(streams: Sequence[Stream], settings: Settings) -> Finding:
    ages = {s.subject: float(np.median(np.subtract(s.arrivals, s.stamps))) for s in streams if s.stamps}
    if not ages:
        return Finding(Level.SKIPPED, "clock", "no stamp was heard")
    text = "on arrival, " + " and ".join(f"{subject} is {age * 1000:.0f} ms old" for subject, age in ages.items())
    if min(ages.values()) < -FUTURE or max(ages.values()) > 1.0:
        fix = "the driver stamps with another clock: make it use this computer's, without use_sim_time"
        return Finding(Level.FAIL, "clock", text, fix)
    # A frame must last until the next one comes, and the supervisor allows a slow camera two of its own periods.
    period = max(float(np.median(np.diff(s.stamps))) if len(s.stamps) > 1 else 0.0 for s in streams)
    timeout = settings.safety.input_timeout + 2 * max(0.0, period - NOMINAL_PERIOD) - period
    fix = f"past {timeout * 1000:.0f} ms the aircraft holds: use a lighter depth mode or a faster power mode"
    return judged(
        max(ages.values()) < 0.8 * timeout,
        "clock",
        text,
        fix,
        Level.WARN if max(ages.values()) < timeout else Level.FAIL,
    )


def check_depth_units(frames: Sequence[np.ndarray], encoding: str, settings: Settings) -> Finding:
    """`frames` are in metres if the driver keeps to its encoding."""
    subject, pixels = "depth units", np.concatenate([frame.ravel() for frame in frames])
    measured = pixels[np.isfinite(pixels) & (pixels > 0)]
    if measured.size < 0.01 * pixels.size:
        return Finding(
            Level.SKIPPED, subject, "next to nothing is measured", "point the camera at something 1 to 10 m away"
        )
    median = float(np.median(measured))
    text = f"{encoding}, median {median:.3g} m, {measured.size / pixels.size:.0%} of pixels measured"
    fix = "32FC1 must hold metres and 16UC1 millimetres: change the driver's depth unit"
    return judged(settings.camera.min_range / 3 < median < 100, subject, text, fix)


def check_autopilot(reports: Sequence[Telemetry], settings: Settings) -> list[Finding]:
    subject = settings.hardware.autopilot
    if not reports:
        return [Finding(Level.FAIL, subject, "the bridge is silent", "see its log")]
    last = reports[-1]
    findings = [Finding(Level.FAIL, subject, *reason.split(": ", 1)) for reason in last.refusals]
    if math.isinf(last.age):
        return findings or [Finding(Level.FAIL, subject, "no telemetry has come", "start the autopilot's driver")]
    oldest = max(report.age for report in reports)
    fix = "a takeover would go unseen: check the cable, its speed and the driver's log"
    text = f"telemetry was at most {oldest * 1000:.0f} ms old"
    findings.append(judged(oldest < settings.safety.input_timeout, subject, text, fix))
    deflection = float(np.abs(last.sticks).max())
    text = f"largest stick deflection {deflection:.0%}" if last.radio_connected else "not connected"
    centred = last.radio_connected and deflection < settings.safety.stick_threshold
    findings.append(
        judged(centred, "radio", text, "to engage, it must be on, with all four sticks centred", Level.WARN)
    )
    return findings
