"""A domain is an aircraft, its camera and a place. A shift is from the one that has labels to the one that has none."""

from __future__ import annotations

from typing import NamedTuple

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_sim.sensors.colour_camera import Traits
from dronerl_sim.world.scenery import SCENERIES

VARIED = "varied"  # in place of a scenery's name: another place, look and camera for every leg


class Domain(NamedTuple):
    scenery: str
    settings: Settings
    traits: Traits = Traits()
    coarse_labels: bool = False  # the expert says only left, centre or right


class Shift(NamedTuple):
    source: Domain
    target: Domain


def check_scenery(name: str) -> None:
    if name not in (VARIED, *SCENERIES):
        raise InputError(f"the scenery must be one of {', '.join((VARIED, *SCENERIES))}, not {name!r}")


def _aircraft(**values: float) -> Settings:
    return Settings.from_values({"airframe.name": "small", **{k.replace("_", ".", 1): v for k, v in values.items()}})


# After the paper's AR.Drone, with a webcam, and its ArduCopter, with a wide camera of high dynamic range.
_TOY = _aircraft(camera_view_across=84.0, camera_view_down=54.0)
_WEBCAM = Traits(readout=0.03, shake=0.006, blur=0.005, noise=0.025, contrast=1.15, saturation=1.2)
_COPTER = _aircraft(
    camera_view_across=100.0, camera_view_down=76.0, camera_pitch=0.12, airframe_lag=0.24, airframe_delay=0.08
)
_MACHINE_VISION = Traits(0.0, 0.0, 0.0, 0.005, exposure=0.5, contrast=0.6, saturation=0.35, balance=(0.9, 1.0, 1.15))
_ACTION = _aircraft(camera_view_across=92.0, camera_view_down=60.0, camera_pitch=-0.05)
_LOW_LIGHT = Traits(readout=0.02, shake=0.003, blur=0.004, noise=0.035, exposure=0.3, balance=(1.1, 1.0, 0.9))

SHIFTS = {
    "aircraft": Shift(Domain("summer", _TOY, _WEBCAM), Domain("summer", _COPTER, _MACHINE_VISION)),
    "season": Shift(Domain("summer", _TOY, _WEBCAM), Domain("winter", _TOY, _WEBCAM)),
    "forest": Shift(Domain("beech", _TOY, _WEBCAM, coarse_labels=True), Domain("summer", _TOY, _WEBCAM)),
    # Held out: no method was designed or tuned on it.
    "dusk": Shift(Domain("summer", _TOY, _WEBCAM), Domain("pine", _ACTION, _LOW_LIGHT)),
}
