"""The aircraft as an SDF model: four rotors under Gazebo's own velocity controller, its sensors and a bumper."""

from __future__ import annotations

import math
from typing import Any, Sequence
from xml.etree.ElementTree import Element

import numpy as np
from transforms3d.euler import mat2euler

from dronerl_core.common.messages import Intrinsics, Pose
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.lidar import Lidar
from dronerl_sim.gazebo import server
from dronerl_sim.gazebo.sensors import BEAMS, BEARINGS, LAST_BEARING
from dronerl_sim.world.sdf import element, visual

MASS, INERTIA, ARM = 1.5, np.array([0.015, 0.015, 0.025]), 0.2  # kg, kg m² and m, whatever the airframe's radius
ROTOR_MASS, ROTOR_INERTIA = 0.001, 1e-6
THRUST, TORQUE = 8.5e-6, 0.06  # N per (rad/s)², and N m per N
ATTITUDE_FREQUENCY, ATTITUDE_DAMPING = 15.0, 0.8  # rad/s; tilting then takes about as long as a preset's jerk limit
NEAREST = 0.05  # m that Gazebo renders; the camera's own range is applied afterwards
OWN_BODY = 1  # a visibility flag, which the camera is blind to
GREY = (0.15, 0.15, 0.15, 1)


def plugin(library: str, system: str, *children: Element, **values: Any) -> Element:
    made = element("plugin", *children, name=f"gz::sim::systems::{system}", **values)
    made.set("filename", f"gz-sim-{library}-system")
    return made


def quadcopter(airframe: Airframe, lag: float, start: Pose, sensors: Sequence[Element]) -> Element:
    """It collides as a sphere of the airframe's radius."""
    body = element(
        "link",
        _inertial(MASS, INERTIA),
        element("collision", element("geometry", element("sphere", radius=airframe.radius)), name="sphere"),
        visual("body", element("box", size=(0.3, 0.12, 0.06)), GREY, visibility_flags=OWN_BODY),
        _sensor("contact", element("contact", collision="sphere", topic=server.CONTACTS)),
        *sensors,
        name="body",
    )
    model = element("model", body, name=server.MODEL, pose=_pose(start))
    rotors = element("rotorConfiguration")
    for number in range(4):
        name, angle, spin = f"rotor_{number}", math.pi / 4 + number * math.pi / 2, (-1) ** number
        model.extend(_rotor(name, number, ARM * np.array([math.cos(angle), math.sin(angle), 0.0]), spin))
        rotors.append(
            element("rotor", jointName=f"{name}_joint", forceConstant=THRUST, momentConstant=TORQUE, direction=spin)
        )
    damping = 2 * ATTITUDE_DAMPING * ATTITUDE_FREQUENCY
    controller = plugin(
        "multicopter-control",
        "MulticopterVelocityControl",
        rotors,
        robotNamespace=server.MODEL,
        commandSubTopic=server.COMMAND.rpartition("/")[2],
        comLinkName="body",
        velocityGain=[MASS / lag] * 3,
        attitudeGain=INERTIA * ATTITUDE_FREQUENCY**2 * (1, 1, 0),
        angularRateGain=INERTIA * (damping, damping, 1 / lag),
        maximumLinearAcceleration=(airframe.acceleration, airframe.acceleration, airframe.vertical_acceleration),
    )
    odometry = {"dimensions": 3, "odom_topic": server.ODOMETRY, "odom_publish_frequency": 2 / server.PHYSICS_STEP}
    model.extend((controller, plugin("odometry-publisher", "OdometryPublisher", **odometry)))
    return model


def _rotor(name: str, number: int, place: np.ndarray, spin: int) -> tuple[Element, ...]:
    disc = visual("disc", element("cylinder", radius=0.12, length=0.01), GREY, visibility_flags=OWN_BODY)
    link = element("link", _inertial(ROTOR_MASS, np.full(3, ROTOR_INERTIA)), disc, name=name, pose=(*place, 0, 0, 0))
    joint = element("joint", element("axis", xyz=(0, 0, 1)), name=f"{name}_joint", parent="body", child=name)
    joint.set("type", "revolute")
    motor = plugin(
        "multicopter-motor-model",
        "MulticopterMotorModel",
        robotNamespace=server.MODEL,
        jointName=f"{name}_joint",
        linkName=name,
        actuator_number=number,
        turningDirection="ccw" if spin > 0 else "cw",
        motorType="velocity",
        maxRotVelocity=1200,
        motorConstant=THRUST,
        momentConstant=TORQUE,
        timeConstantUp=0.0125,
        timeConstantDown=0.025,
        rotorDragCoefficient=4e-5,
        rollingMomentCoefficient=1e-6,
        rotorVelocitySlowdownSim=10,
    )
    return link, joint, motor


def depth_camera(topic: str, mount: Pose, view: Intrinsics, reach: float) -> Element:
    """`reach` is the greatest depth that is wanted."""
    far = reach * math.hypot(1, view.width / view.fx / 2, view.height / view.fy / 2)  # Gazebo clips along the ray.
    camera = element(
        "camera",
        element("image", width=view.width, height=view.height, format="R_FLOAT32"),
        element("clip", near=NEAREST, far=far),
        horizontal_fov=math.radians(view.view_across),
        visibility_mask=2**32 - 1 - OWN_BODY,
    )
    return _sensor("depth_camera", camera, pose=_pose(mount), topic=topic, update_rate=1 / server.FRAME_PERIOD)


def gpu_lidar(mount: Pose, lidar: Lidar) -> Element:
    scan = element(
        "scan",
        element("horizontal", samples=BEARINGS, min_angle=-LAST_BEARING, max_angle=LAST_BEARING),
        element("vertical", samples=BEAMS, min_angle=math.radians(lidar.lowest), max_angle=math.radians(lidar.highest)),
    )
    reach = element("range", min=lidar.min_range, max=lidar.max_range)
    settings = element("lidar", scan, reach, visibility_mask=2**32 - 1 - OWN_BODY)
    return _sensor("gpu_lidar", settings, pose=_pose(mount), topic=server.LIDAR, update_rate=1 / server.FRAME_PERIOD)


def _sensor(kind: str, settings: Element, **values: Any) -> Element:
    made = element("sensor", settings, name=values.get("topic", kind).rpartition("/")[2], **values)
    made.set("type", kind)
    return made


def _inertial(mass: float, moments: np.ndarray) -> Element:
    return element("inertial", element("inertia", ixx=moments[0], iyy=moments[1], izz=moments[2]), mass=mass)


def _pose(pose: Pose) -> tuple[float, ...]:
    return (*pose.position, *mat2euler(pose.rotation))
