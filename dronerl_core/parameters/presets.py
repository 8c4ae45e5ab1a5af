"""What each airframe changes from the declared defaults, which are an M300's."""

from __future__ import annotations

_CENTRED_CAMERA = {"camera.forward": 0.0, "camera.up": 0.0}

PRESETS: dict[str, dict[str, float]] = {
    "m300": {},
    "small": {
        "airframe.radius": 0.3,
        "airframe.delay": 0.1,
        "airframe.lag": 0.3,
        "airframe.acceleration": 6.0,
        "airframe.vertical_acceleration": 6.0,
        "airframe.jerk": 30.0,
        "airframe.yaw_rate": 2.0,
        "airframe.yaw_lag": 0.3,
        **_CENTRED_CAMERA,
    },
    # These two are the stock firmware's, measured in its own simulator.
    "ardupilot": {
        "airframe.radius": 0.45,
        "airframe.delay": 0.15,
        "airframe.lag": 0.45,
        "airframe.acceleration": 2.5,
        "airframe.vertical_acceleration": 1.0,
        "airframe.jerk": 5.0,
        "airframe.yaw_rate": 1.05,
        "airframe.yaw_lag": 0.45,
        **_CENTRED_CAMERA,
    },
    "px4": {
        "airframe.radius": 0.35,
        "airframe.delay": 0.08,
        "airframe.lag": 0.55,
        "airframe.acceleration": 6.5,
        "airframe.vertical_acceleration": 6.5,
        "airframe.jerk": 24.0,
        "airframe.yaw_rate": 1.4,
        "airframe.yaw_lag": 0.55,
        **_CENTRED_CAMERA,
    },
}
