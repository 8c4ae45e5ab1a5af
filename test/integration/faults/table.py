"""The faults of docs/safety.md, as things done to a `Rig`."""

import dataclasses
import itertools
import math
from collections import deque

import numpy as np
from integration.faults.rig import TICK, Rig, altered, mute

from dronerl_core.safety.messages import OperatorInput
from dronerl_core.safety.supervisor import Supervisor


def aircraft(**changes):
    return lambda rig: rig.dji.change(**changes)


def wire(name, make_filter):
    return lambda rig: rig.wires.update({name: make_filter()})


def muted(name):
    return wire(name, lambda: mute)


def changed(name, **changes):
    return wire(name, lambda: altered(**changes))


def stopped(node):
    return lambda rig: rig.stopped.add(node)


def delayed(ticks):
    queue = deque([None] * ticks)
    return lambda message: queue.append(message) or queue.popleft()


def every(nth):
    count = itertools.count(1)
    return lambda message: message if next(count) % nth == 0 else None


def repeating_first():
    first = []
    return lambda message: first[0] if first else first.append(message) or message


def with_depth(**changes):
    return lambda seen: dataclasses.replace(seen, depth=dataclasses.replace(seen.depth, **changes))


def same_picture():
    first = repeating_first()
    return lambda seen: with_depth(millimetres=first(seen).depth.millimetres)(seen)


def moved(offset_at):
    ticks = itertools.count(1)
    return lambda odometry: altered(position=odometry.position + offset_at(next(ticks) * TICK))(odometry)


def rezeroed():
    first = repeating_first()
    return lambda odometry: altered(position=odometry.position - first(odometry).position)(odometry)


def restamped(name, by):
    return wire(name, lambda: lambda message: altered(stamp=message.stamp + by)(message))


def second_sender():
    senders = itertools.cycle((1, 0))
    return lambda message: altered(sender=message.sender + next(senders))(message)


def step_clock(by):
    return lambda rig: setattr(rig, "clock_error", by)


def lose_terminal(rig):
    rig.supervisor.on_operator(OperatorInput(1, rig.now, 400, np.zeros(3)), rig.now)


def restart_supervisor(rig):
    rig.supervisor = Supervisor(rig.settings, sender=101)


# For each fault: the event that it raises, how it is injected, and the deadline in seconds.
TAKEOVERS = {
    "mode switch": ("SWITCH_MOVED", aircraft(mode_switch=1)),
    "pause button": ("PILOT_TOOK_CONTROL", aircraft(authority=False)),
    "radio lost": ("RADIO_LOST", aircraft(radio_connected=False)),
    "going home": ("FAILSAFE", aircraft(going_home=True)),
}
RELEASES = {
    "stick": ("STICK_MOVED", aircraft(sticks=(0, -0.16, 0, 0)), 0.1),
    "landed": ("ON_GROUND", aircraft(in_air=False), 0.1),
    "telemetry muted": ("TELEMETRY_SILENT", aircraft(telemetry_muted=True), 0.3),
    "telemetry not finite": ("TELEMETRY_SILENT", changed("telemetry", heading=math.nan), 0.1),
    "supervisor dead": (None, stopped("supervisor"), 0.25),
    "safe commands muted": ("SUPERVISOR_SILENT", muted("safe"), 0.25),
    "safe commands late": ("SUPERVISOR_SILENT", wire("safe", lambda: delayed(6)), 0.25),
    "safe command repeated": ("SUPERVISOR_SILENT", wire("safe", repeating_first), 0.3),
    "safe command not finite": ("SAFE_COMMAND_INVALID", changed("safe", yaw_rate=math.nan), 0.05),
    "bridge dead": ("BRIDGE_SILENT", stopped("bridge"), 0.25),
    "second policy": ("PEER_CHANGED", wire("command", second_sender), 0.05),
    "second bridge": ("PEER_CHANGED", wire("aircraft", second_sender), 0.05),
    "second supervisor": ("PEER_CHANGED", wire("safe", second_sender), 0.05),
    "second odometry": ("DUPLICATE_PUBLISHER", lambda rig: rig.supervisor.on_publishers(True), 0.05),
    "depth node restarts": ("PEER_CHANGED", changed("perception", sequence=1), 0.05),
    "supervisor restarts": (None, restart_supervisor, 0.1),
    "bridge restarts": ("PEER_CHANGED", Rig.restart_bridge, 0.1),
    "supervisor shuts down": ("SHUTDOWN", lambda rig: rig.supervisor.shut_down(), 0.2),
    "bridge shuts down": ("SHUTDOWN", lambda rig: rig.bridge.shut_down(), 0.2),
}
# These brake first, so the deadline is for the first zero.
STOPS = {
    "low battery": ("BATTERY_LOW", aircraft(battery=0.1), 0.1),
    "no position hold": ("NO_POSITION_HOLD", aircraft(gps_health=1, vision_positioning=False), 0.1),
    "compass steps": ("COMPASS_DISAGREES", aircraft(compass_error=25), 2.0),
    "odometry offset": ("ODOMETRY_JUMPED", wire("odometry", lambda: moved(lambda t: (0, 0.6, 0))), 0.1),
    "odometry re-zeroed": ("ODOMETRY_JUMPED", wire("odometry", rezeroed), 0.1),
    "odometry ramp": ("ODOMETRY_DRIFTS", wire("odometry", lambda: moved(lambda t: (0, 0, 1.2 * t))), 0.6),
    "operator releases": ("OPERATOR_RELEASED", lambda rig: rig.supervisor.release(rig.now), 0.05),
}
HOLDS = {
    "depth muted": ("DEPTH_STALE", muted("perception"), 0.3),
    "depth late": ("DEPTH_STALE", wire("perception", lambda: delayed(5)), 0.3),
    "depth thinned to 4 Hz": ("DEPTH_SLOW", wire("perception", lambda: every(5)), 0.3),
    "depth stamp repeats": ("DEPTH_STALE", wire("perception", repeating_first), 0.5),
    "depth picture repeats": ("DEPTH_STUCK", wire("perception", same_picture), 0.5),
    "depth blind": ("DEPTH_BLIND", wire("perception", lambda: with_depth(known_share=0.02)), 0.15),
    "odometry muted": ("ODOMETRY_STALE", muted("odometry"), 0.3),
    "odometry not finite": ("ODOMETRY_STALE", changed("odometry", position=np.full(3, math.nan)), 0.3),
    "tracking lost": ("TRACKING_LOST", changed("odometry", tracking=False), 0.3),
    "odometry from the future": ("CLOCK_OFFSET", restamped("odometry", 5.0), 0.05),
    "policy NaN": ("COMMAND_INVALID", changed("command", velocity=np.array([1, math.nan, 0])), 0.05),
    "policy infinite": ("COMMAND_INVALID", changed("command", yaw_rate=math.inf), 0.05),
    "policy wrong shape": ("COMMAND_INVALID", changed("command", velocity=np.ones(2)), 0.05),
    "policy dead": ("COMMAND_STALE", muted("command"), 0.3),
    "commands held back": ("COMMAND_STALE", wire("command", lambda: delayed(20)), 0.3),
    "commands out of order": ("COMMAND_STALE", changed("command", sequence=3), 0.3),
    "commands from the future": ("COMMAND_STALE", changed("command", capture_stamp=1e6), 0.3),
    "terminal lost": ("OPERATOR_LOST", lose_terminal, 1.05),
}
