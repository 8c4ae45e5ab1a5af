"""A MAVLink autopilot's link, limits and position source, from what the link process has read and measured."""

from __future__ import annotations

import math
from typing import Mapping

from dronerl_core.parameters.settings import Settings
from dronerl_nodes.links.firmware import ARDUPILOT, GPS, PX4, VISION, Firmware
from dronerl_nodes.links.mavlink_vehicle import FAST_RATES, SLOWEST_RATE
from dronerl_tools.doctor.findings import Finding, Level, judged

UNITS = {
    "acceleration": "m/s²",
    "vertical_acceleration": "m/s²",
    "jerk": "m/s³",
    "vertical_speed": "m/s",
    "yaw_rate": "rad/s",
}
VISION_PARAMETERS = {
    ARDUPILOT.name: "set VISO_TYPE to 1, EK3_SRC1_POSXY to 6, EK3_SRC1_VELXY and EK3_SRC1_VELZ to 0, and reboot; "
    "with no GPS at all, also set the EKF's origin from the ground station",
    PX4.name: "set EKF2_EV_CTRL to 1; with no GPS at all, also EKF2_GPS_CTRL and EKF2_HGT_REF to 0, and reboot",
}
SLOWEST_VISION = 10  # Hz


def check_mavlink(facts: Mapping[str, float], settings: Settings) -> list[Finding]:
    firmware = next((each for each in (ARDUPILOT, PX4) if set(each.parameters) & set(facts)), None)
    if firmware is None:
        advice = "run doctor again while the autopilot is heard and the pilot has control"
        return [Finding(Level.SKIPPED, "autopilot limits", "no parameter has been read", advice)]
    return [_link(firmware, facts), _limits(firmware, facts, settings), _position_source(firmware, facts, settings)]


def _link(firmware: Firmware, facts: Mapping[str, float]) -> Finding:
    rates = {name: facts[f"{name} Hz"] for name in FAST_RATES}
    listed = ", ".join(f"{name} at {rate:.0f} of {FAST_RATES[name]} Hz" for name, rate in rates.items())
    full = all(rate >= 0.7 * FAST_RATES[name] for name, rate in rates.items())
    level = Level.WARN if min(rates.values()) >= SLOWEST_RATE else Level.FAIL
    return judged(full, "link rate", f"{facts['link B/s']:.0f} B/s: {listed}", firmware.widen_link, level)


def _limits(firmware: Firmware, facts: Mapping[str, float], settings: Settings) -> Finding:
    limits = firmware.limits_from(facts)
    parts, unread = [], []
    for name, unit in UNITS.items():
        field, words, declared = f"max_{name}", name.replace("_", " "), getattr(settings.airframe, name)
        if math.isfinite(limits[field]):
            used = "used" if limits[field] < declared - 0.005 else f"declared {declared:g}"
            parts.append(f"{words} {limits[field]:.3g} {unit} ({used})")
        elif firmware.limits[field]:
            unread.append(name)
    text = f"{firmware.name} allows {', '.join(parts) or 'what could not be read'}"
    advice = f"it reports no limit for {', '.join(f'airframe.{name}' for name in unread)}: declare what it can reach"
    return judged(not unread, "autopilot limits", text, advice, Level.WARN)


def _position_source(firmware: Firmware, facts: Mapping[str, float], settings: Settings) -> Finding:
    subject, sources, needed = "position source", firmware.position_sources(facts), VISION_PARAMETERS[firmware.name]
    if not settings.hardware.external_vision:
        if GPS in sources:
            text = f"GPS. To fly without it, launch with hardware.external_vision:=true, and {needed}"
            return Finding(Level.OK, subject, text)
        text = f"{firmware.name} uses no GPS, and dronerl sends it no odometry"
        return Finding(Level.WARN, subject, text, "launch with hardware.external_vision:=true, unless it has another")
    if VISION not in sources or facts.get("VISO_TYPE") == 0:
        return Finding(Level.FAIL, subject, f"{firmware.name} ignores the odometry that dronerl sends", needed)
    text = f"dronerl's odometry at {facts['vision Hz']:.0f} Hz{', and GPS' if GPS in sources else ''}"
    return judged(facts["vision Hz"] >= SLOWEST_VISION, subject, text, "odometry must be tracking, and quicker")
