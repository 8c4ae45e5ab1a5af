"""Checks of what the camera's driver and the bridge publish."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Sequence

import numpy as np

from dronerl_core.common.messages import FIRST_CAMERA
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.lidar import LEAST_RETURNS, sees_along
from dronerl_core.perception.scan import Scan
from dronerl_core.safety.messages import Status
from dronerl_core.safety.monitors.sensors import NOMINAL_PERIOD
from dronerl_core.vehicle.link import Telemetry
from dronerl_nodes.ros.topics import why_unusable
from dronerl_nodes.sensors import compressed_depth, odometry
from dronerl_tools.doctor.findings import Finding, Level, judged

FUTURE = 0.02  # a stamp this far ahead comes from another clock
LONGEST_QUEUE = 5  # frames that a working driver may have under way
SECTOR, VIEW_SLACK = 15, 3.0  # degrees


@dataclass
class Stream:
    """One topic, as it was heard."""

    subject: str
    topic: str
    types: Sequence[str]  # those that can be read
    slowest: float  # Hz
    speed_up: str  # what to do if it is slower
    arrivals: list[float] = field(default_factory=list)  # on the stamps' clock
    stamps: list[float] = field(default_factory=list)
    published_types: list[str] = field(default_factory=list)  # one for each publisher
    deaf: list[str] = field(default_factory=list)  # subscribers that a publisher's QoS cannot serve, and why


def subject_of(camera: str, what: str) -> str:
    return what if camera == FIRST_CAMERA else f"{camera} {what.split()[-1].replace('CameraInfo', 'info')}"


def check_stream(stream: Stream, seconds: float) -> list[Finding]:
    subject, topic = stream.subject, stream.topic
    unusable = why_unusable(topic, stream.published_types, stream.types)
    if unusable:
        return [Finding(Level.FAIL, subject, unusable, _how_to_connect(stream.published_types))]
    if not stream.stamps:
        return [Finding(Level.FAIL, subject, f"{topic} has a publisher, but nothing came", "see that node's log")]
    rate = len(set(stream.stamps)) / seconds
    if len(stream.stamps) / seconds >= stream.slowest > rate:
        fix = "its messages repeat their stamps: make the driver stamp each one"
    else:
        fix = f"it needs {stream.slowest:g} Hz: {stream.speed_up}"
    fix_qos = "make that subscriber best effort and volatile, or the publisher reliable"
    return [
        judged(rate >= stream.slowest, subject, f"{rate:.1f} Hz on {topic}", fix),
        *(Finding(Level.WARN, "QoS", f"{topic} does not reach {who}", fix_qos) for who in stream.deaf),
    ]


def check_chain(chain: Sequence[Stream], seconds: float) -> list[Finding]:
    """Each stream is made from those before it, so only the first that fails is a cause."""
    findings: list[Finding] = []
    for stream in chain:
        findings += check_stream(stream, seconds)
        if any(finding.level is Level.FAIL for finding in findings):
            break
    return findings


def _how_to_connect(published: Sequence[str]) -> str:
    if not published:
        return "start its driver in this ROS domain, and compare the hardware.* topics with `ros2 topic list`"
    if len(published) > 1:
        return "stop the others: `ros2 topic info --verbose` names them"
    if published[0] in odometry.POSE_TYPES:
        return "name it in hardware.odometry_source, and say in hardware.odometry_of what it is the pose of"
    if published[0] == compressed_depth.TYPE:
        return "name the raw topic, or put a compressedDepth one in hardware.depth_source"
    return "name another topic"


def check_clock(streams: Sequence[Stream], settings: Settings) -> Finding:
    """Stamps that are old from a driver that keeps its rate point to its clock; from a slow one, to its load."""
    heard = [stream for stream in streams if stream.stamps]
    if not heard:
        return Finding(Level.SKIPPED, "clock", "no stamp was heard")
    ages = {stream.subject: float(np.median(np.subtract(stream.arrivals, stream.stamps))) for stream in heard}
    text = "on arrival, " + " and ".join(f"{subject} is {age * 1000:.0f} ms old" for subject, age in ages.items())
    # A frame must last until the next one comes, and the supervisor allows a slow camera two of its own periods.
    period = max(float(np.median(np.diff(stream.stamps))) if len(stream.stamps) > 1 else 0.0 for stream in heard)
    timeout = settings.safety.input_timeout + 2 * max(0.0, period - NOMINAL_PERIOD) - period
    oldest, ahead = max(ages.values()), -min(ages.values())
    synchronise = "make it stamp with this computer's clock, without use_sim_time, or synchronise the two with chrony"
    if ahead > FUTURE:
        return Finding(Level.FAIL, "clock", text, f"the driver's clock is {ahead:.2f} s or more ahead: {synchronise}")
    if oldest >= timeout and oldest > min(1.0, LONGEST_QUEUE * period):
        return Finding(Level.FAIL, "clock", text, f"the driver's clock seems {oldest:.2f} s behind: {synchronise}")
    fix = (
        f"past {timeout * 1000:.0f} ms the aircraft holds: use a lighter depth mode or a faster power mode, and if the "
        "driver runs on another computer, synchronise their clocks"
    )
    return judged(oldest < 0.8 * timeout, "clock", text, fix, Level.WARN if oldest < timeout else Level.FAIL)


def check_depth_units(
    frames: Sequence[np.ndarray], encoding: str, settings: Settings, camera: str = FIRST_CAMERA
) -> Finding:
    """`frames` are in metres if the driver keeps to its encoding."""
    subject, pixels = subject_of(camera, "depth units"), np.concatenate([frame.ravel() for frame in frames])
    measured = pixels[np.isfinite(pixels) & (pixels > 0)]
    if measured.size < 0.01 * pixels.size:
        return Finding(
            Level.SKIPPED, subject, "next to nothing is measured", "point the camera at something 1 to 10 m away"
        )
    median = float(np.median(measured))
    text = f"{encoding}, median {median:.3g} m, {measured.size / pixels.size:.0%} of pixels measured"
    fix = "32FC1 must hold metres and 16UC1 millimetres: change the driver's depth unit"
    return judged(getattr(settings, camera).min_range / 3 < median < 100, subject, text, fix)


def check_scan(scan: Scan, lidar: Lidar) -> list[Finding]:
    """Where its parameters say that it looks and it has no ray, all would be taken for free."""
    ranges = np.linalg.norm(scan.points, axis=1)
    points, ranges = scan.points[ranges >= lidar.min_range], ranges[ranges >= lidar.min_range]
    if len(points) < LEAST_RETURNS:
        return [
            Finding(Level.FAIL, "lidar points", f"{len(points)} in a scan", "uncover it, within range of something")
        ]
    median, duration = float(np.median(ranges)), float(scan.ages.max())
    text = f"{len(points):,} in a scan, median {median:.3g} m"
    timing = f"a scan lasts {duration * 1000:.0f} ms" if duration else "its points have no times"
    low, high = np.percentile(np.degrees(np.arcsin(np.clip(points[:, 2] / ranges, -1, 1))), [0.5, 99.5])
    view = f"returns from {low:.0f} to {high:.0f} degrees up, and {lidar.lowest:g} to {lidar.highest:g} is declared"
    sectors = np.degrees(np.arctan2(points[:, 1], points[:, 0])) % 360 // SECTOR
    middles = np.radians(np.setdiff1d(np.arange(360 // SECTOR), sectors) * SECTOR + SECTOR / 2)
    empty = middles[sees_along(lidar, np.column_stack([np.cos(middles), np.sin(middles), 0 * middles]))]
    bearings = ", ".join(f"{bearing:.0f}" for bearing in np.degrees(empty))
    return [
        judged(median < lidar.max_range, "lidar points", text, "x, y and z must be in metres"),
        judged(
            duration > 0,
            "lidar timing",
            timing,
            "turns will smear the map: choose a point type with t or timestamp",
            Level.WARN,
        ),
        judged(
            lidar.lowest - VIEW_SLACK < low and high < lidar.highest + VIEW_SLACK,
            "lidar view",
            view,
            "give the cloud in the lidar's own frame, and check lidar.lowest and highest",
        ),
        judged(
            not bearings,
            "lidar bearings",
            f"no return near {bearings} degrees" if bearings else "returns on every side",
            "if something on the airframe hides that side, list it in lidar.blocked",
            Level.WARN,
        ),
    ]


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


def check_supervisor(status: Status) -> Finding:
    """Never a failure, since an aircraft on the ground is always refused."""
    if status.engagement or not status.refusals:
        return Finding(Level.OK, "supervisor", status.summary)
    return Finding(Level.WARN, "supervisor", f"would not engage now: {'; '.join(status.refusals)}")
