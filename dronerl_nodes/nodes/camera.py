"""Depth, odometry and, if anyone listens, colour from a ZED. It has its own process, as the SDK can hold the GIL."""

from __future__ import annotations

from dronerl_core.common.messages import Intrinsics, Odometry
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.sensors import zed

POLL_PERIOD = 0.005  # `read` itself waits for the frame


class CameraOutputs:
    def __init__(self, node: runtime.FlightNode) -> None:
        hardware = node.settings.hardware
        self._depth = node.publisher(topics.DEPTH.named(hardware.depth_topic))
        self._colour = node.publisher(topics.COLOUR.named(hardware.colour_topic))
        self._info = node.publisher(topics.CAMERA_INFO.named(hardware.info_topic))
        self._odometry = node.publisher(topics.ODOMETRY.named(hardware.odometry_topic))
        self._give_way = node.give_way
        self._told: Intrinsics | None = None

    @property
    def wants_colour(self) -> bool:
        return bool(self._colour.get_subscription_count())

    def publish_odometry(self, odometry: Odometry) -> None:
        self._odometry.publish(convert.odometry_message(odometry))

    def publish_images(self, capture: zed.Capture) -> None:
        """Depth comes after all that it needs. A calibration that is not news would only delay it."""
        stamp, is_news = capture.odometry.stamp, capture.intrinsics != self._told
        if is_news:
            self._tell(capture.intrinsics, stamp)
        if capture.colour is not None:
            self._colour.publish(convert.colour_message(capture.colour, stamp, "bgra8"))
        self._depth.publish(convert.depth_message(capture.metres, stamp))
        if not is_news:
            self._give_way()
            self._tell(capture.intrinsics, stamp)

    def _tell(self, intrinsics: Intrinsics, stamp: float) -> None:
        self._told = intrinsics
        self._info.publish(convert.camera_info_message(intrinsics, stamp))


class CameraNode(runtime.FlightNode):
    def __init__(self) -> None:
        super().__init__("camera")
        self._zed = zed.Zed(zed.load_binding(), self.settings)
        self._outputs = CameraOutputs(self)
        self._zed.on_odometry = self._outputs.publish_odometry
        self._frames = 0
        self._reported = self._zed.trouble
        self.every_real(POLL_PERIOD, self._publish_frame)
        self.diagnose("ZED", self._diagnosis)
        self.get_logger().info("opening the ZED; the first start on a computer takes minutes, and needs the internet")

    def close(self) -> None:
        self._zed.close()

    def _publish_frame(self) -> None:
        capture = self._zed.read(self.steady(), self.now(), self._outputs.wants_colour)
        if capture is not None:
            self._outputs.publish_images(capture)
            self._frames += 1
        if self._zed.trouble != self._reported:
            self._reported = self._zed.trouble
            if self._reported:
                self.get_logger().warning(self._reported)
            else:
                self.get_logger().info("depth and tracking are good")
        if self._zed.finished:
            raise SystemExit(0)

    def _diagnosis(self) -> runtime.Diagnosis:
        trouble = self._zed.trouble
        return runtime.WARN if trouble else runtime.OK, trouble or "tracking", {"frames": self._frames}


def main() -> int:
    return runtime.run(CameraNode)
