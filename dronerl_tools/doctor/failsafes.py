"""What the aircraft does by itself. dronerl reads these settings where it can, and never changes them."""

from __future__ import annotations

from typing import Mapping

from dronerl_tools.doctor.findings import Finding, Level, judged

# The facts that each autopilot can give; a MAVLink one gives the first set or the second.
EXPECTED = {
    "osdk": [{"horizontal avoidance"}],
    "psdk": [{"horizontal avoidance", "upward avoidance"}],
    "mavlink": [{"FS_THR_ENABLE", "GUID_TIMEOUT"}, {"NAV_RCL_ACT", "COM_OF_LOSS_T", "COM_OBL_RC_ACT"}],
}
# For each parameter: its subject, the values that leave the aircraft low and under control, and those that climb.
ACTIONS = {
    "FS_THR_ENABLE": ("radio loss", {3: "land", 5: "retrace the path or land", 7: "brake or land"}, (1, 2, 4, 6)),
    "NAV_RCL_ACT": ("radio loss", {1: "hold", 3: "land"}, (2,)),
    "COM_OBL_RC_ACT": ("computer loss", {0: "Position mode", 4: "land", 5: "hold"}, (3,)),
}
LONGEST_COAST = 0.5
# Both firmwares use this bit to carry on without a radio while a computer flies.
IGNORES_RADIO = 1 << 2


def complete(autopilot: str, facts: Mapping[str, float]) -> bool:
    return any(names <= set(facts) for names in EXPECTED[autopilot])


def check_failsafes(autopilot: str, facts: Mapping[str, float], speed: float) -> list[Finding]:
    findings = [_action(name, round(facts[name])) for name in ACTIONS if name in facts]
    if not any(finding.subject == "radio loss" for finding in findings):
        findings.append(
            Finding(
                Level.ASK,
                "radio loss",
                "the lost-link action cannot be read. Return-home climbs first, and under trees that is a crash",
                "it is set to hover or land, or there is open sky over the whole route",
            )
        )
    for name in ("FS_OPTIONS", "COM_RCL_EXCEPT"):
        if (mask := round(facts.get(name, 0))) & IGNORES_RADIO:
            text = f"{name} is {mask}: the lost-link action is skipped while a computer flies"
            findings.append(Finding(Level.FAIL, "radio loss", text, f"set {name} to {mask & ~IGNORES_RADIO}"))
    for name in ("GUID_TIMEOUT", "COM_OF_LOSS_T"):
        if name in facts:
            text = f"if this computer dies the aircraft flies on for {facts[name]:g} s, {facts[name] * speed:.1f} m"
            findings.append(
                judged(facts[name] <= LONGEST_COAST, "computer loss", text, f"set {name} to {LONGEST_COAST}")
            )
    if autopilot != "mavlink":
        findings.append(_avoidance(facts))
    return findings


def _action(name: str, value: int) -> Finding:
    subject, safe, climbing = ACTIONS[name]
    if value in safe:
        return Finding(Level.OK, subject, f"{name} is {value}: {safe[value]}")
    fix = f"set {name} to " + " or ".join(f"{number} ({words})" for number, words in safe.items())
    if value in climbing:
        text = f"{name} is {value}: return-home climbs first, and under trees that is a crash; there, {fix}"
        return Finding(Level.ASK, subject, text, "there is open sky over the whole route")
    return Finding(Level.FAIL, subject, f"{name} is {value}, which neither holds position nor lands", fix)


def _avoidance(facts: Mapping[str, float]) -> Finding:
    states = ", ".join(
        f"{side} is {('off', 'on')[round(facts[f'{side} avoidance'])] if f'{side} avoidance' in facts else 'unknown'}"
        for side in ("horizontal", "upward")
    )
    return Finding(
        Level.ASK,
        "DJI's avoidance",
        f"{states}. While on, it brakes near obstacles, and dronerl releases an aircraft that does not follow",
        "DJI Pilot shows the avoidance settings that you want for this flight",
    )
