"""Listens to a running flight graph for a few seconds. It commands nothing."""

from __future__ import annotations

import contextlib
import functools
import math
from typing import Any, Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import FIRST_CAMERA, LIDAR, BodyState, Intrinsics
from dronerl_core.common.records import ModelInfo
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import decode
from dronerl_core.perception.scan import Scan, decode_cloud
from dronerl_core.safety.messages import AircraftState
from dronerl_nodes.autopilots.link import open_link
from dronerl_nodes.operator.client import Client
from dronerl_nodes.ros import convert, endpoints, spinning, topics
from dronerl_nodes.sensors import compressed_depth, odometry
from dronerl_tools.doctor import failsafes
from dronerl_tools.doctor.agreement import Pair
from dronerl_tools.doctor.streams import Stream, subject_of

DISCOVERY_TIME = 3.0
MOST_FRAMES, WIDEST_FRAME = 150, 424  # what is kept of the depth
SAME_MOMENT = 0.1
FASTER_IMAGES = "see the driver's log, the power mode, and try a smaller image"
FASTER_ODOMETRY = "raise the estimator's output rate, or name its odometry topic rather than its keyframe poses"


class Listener:
    """Keeps what the sensors' topics, the bridge and the policy send, for the checks to judge."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client, self._settings = client, settings
        self._estimator = Estimator(settings.camera)
        self._bodies: list[BodyState] = []
        self.states: list[AircraftState] = []
        # These three are by the sensor's name.
        self.frames: dict[str, list[np.ndarray]] = {name: [] for name in (FIRST_CAMERA, *settings.sensors)}
        self.encodings: dict[str, str] = {}
        self.unreadable: dict[str, str] = {}  # why its message could not be decoded
        self.scan: Scan | None = None  # the newest
        self.intrinsics: Intrinsics | None = None
        self.model: ModelInfo | None = None

        hardware, slowest = settings.hardware, settings.safety.min_depth_rate

        def source(subject: str, name: str, types: Sequence[str]) -> list[Stream]:
            return [self._stream(subject, name, types, slowest)] if name and hardware.camera == "topics" else []

        # From the driver's topics to the one that the flight reads.
        self.chains: list[list[Stream]] = []
        self.measurements: list[Stream] = []  # one for each sensor
        for name in settings.sensors:
            if name == LIDAR:
                self.measurements.append(
                    self._stream(name, settings.lidar.topic, [topics.POINTS.type], slowest, self._on_cloud)
                )
                self.chains.append(self.measurements[-1:])
                continue
            depth, info = topics.of_camera(name, settings)
            if getattr(settings, name).depth:
                images = self._stream(
                    subject_of(name, "depth"),
                    depth.name,
                    [depth.type],
                    slowest,
                    functools.partial(self._on_depth, name),
                )
            else:
                images = self._stream("colour", hardware.colour_topic, [topics.COLOUR.type], slowest)
            is_first = name == FIRST_CAMERA
            self.measurements.append(images)
            self.chains.append(
                [*source("depth source", hardware.depth_source * is_first, [compressed_depth.TYPE]), images]
            )
            self.chains.append(
                [
                    self._stream(
                        subject_of(name, "CameraInfo"), info.name, [info.type], 0.3, self._on_info if is_first else None
                    )
                ]
            )
        self.odometry = self._stream(
            "odometry", hardware.odometry_topic, [topics.ODOMETRY.type], slowest, self._on_odometry
        )
        self.chains.append(
            [
                *source("odometry source", hardware.odometry_source, odometry.POSE_TYPES),
                *source("tracking status", hardware.tracking_topic, odometry.TRACKING_TYPES),
                self.odometry,
            ]
        )
        self.streams = [stream for chain in self.chains for stream in chain]
        client.subscribe(topics.AIRCRAFT_STATE, lambda message: self.states.append(convert.from_message(message)))
        client.subscribe(topics.MODEL, lambda message: setattr(self, "model", convert.from_message(message)))

    def listen(self, seconds: float) -> None:
        self._client.linger(lambda: all(stream.stamps for stream in self.streams), DISCOVERY_TIME)
        for stream in self.streams:
            stream.arrivals, stream.stamps = [], []
        if self._client.linger(spinning.interrupted, seconds):
            raise KeyboardInterrupt
        for stream in self.streams:
            stream.published_types = endpoints.published_types(self._client, stream.topic)
            stream.deaf = endpoints.deaf_subscribers(self._client, stream.topic)

    def pairs(self) -> list[Pair]:
        """Each report of the autopilot, with the tracked odometry of that moment."""
        stamps, pairs = np.array([body.stamp for body in self._bodies]), []
        for state in self.states if self._bodies else ():
            gaps = np.abs(stamps - (state.time - state.telemetry.age))
            if gaps.min() < SAME_MOMENT:
                pairs.append((self._bodies[gaps.argmin()], state.telemetry))
        return pairs

    def aircraft_settings(self) -> dict[str, float]:
        """Not while we have control: DJI's drivers answer on the thread that carries the setpoints."""
        facts: dict[str, float] = {}
        if not self.states or self.states[-1].telemetry.in_control or math.isinf(self.states[-1].telemetry.age):
            return facts
        link: Any = open_link(self._client, self._settings, reads_telemetry=True)
        with contextlib.closing(link):
            for _ in range(20):
                link.telemetry()
                facts = link.inspect()
                if failsafes.complete(self._settings.hardware.autopilot, facts):
                    break
                self._client.linger(spinning.interrupted, 0.2)
        return facts

    def _stream(self, subject: str, name: str, types: Sequence[str], slowest: float, handle: Any = None) -> Stream:
        speed_up = FASTER_ODOMETRY if subject.startswith(("odometry", "tracking")) else FASTER_IMAGES
        stream = Stream(subject, self._client.resolve_topic_name(name), types, slowest, speed_up)

        def on_message(message: Any) -> None:
            stream.arrivals.append(self._client.now())
            stream.stamps.append(
                stream.arrivals[-1] if types == odometry.TRACKING_TYPES else odometry.stamp_of(message)
            )
            if handle:
                handle(message)

        endpoints.AnyOf(self._client, name, types, on_message)
        return stream

    def _on_depth(self, camera: str, image: Any) -> None:
        self.encodings[camera] = image.encoding
        try:
            metres = decode(image.data, image.encoding, image.width, image.height, image.step, bool(image.is_bigendian))
        except InputError as error:
            self.unreadable[camera] = str(error)
            return
        if len(self.frames[camera]) < MOST_FRAMES:
            stride = math.ceil(image.width / WIDEST_FRAME)
            self.frames[camera].append(metres[::stride, ::stride].copy())

    def _on_cloud(self, cloud: Any) -> None:
        try:
            self.scan = decode_cloud(cloud, convert.seconds_from(cloud.header.stamp))
        except InputError as error:
            self.unreadable[LIDAR] = str(error)

    def _on_info(self, info: Any) -> None:
        self.intrinsics = convert.intrinsics_from(info)

    def _on_odometry(self, message: Any) -> None:
        body = self._estimator.update(convert.odometry_from(message))
        if body is not None and body.tracking:
            self._bodies.append(body)
