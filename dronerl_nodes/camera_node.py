"""Depth and visual-inertial odometry from a ZED. It has a process to itself, because the SDK can hold the GIL."""

from __future__ import annotations

from dronerl_nodes import convert, runtime, topics, zed

POLL_PERIOD = 0.005  # `read` itself waits for the frame


class CameraNode(runtime.FlightNode):
    def __init__(self) -> None:
        super().__init__("camera")
        hardware = self.settings.hardware
        self._zed = zed.Zed(zed.load_binding(), self.settings)
        self._depth = self.publisher(topics.DEPTH.named(hardware.depth_topic))
        self._info = self.publisher(topics.CAMERA_INFO.named(hardware.info_topic))
        self._odometry = self.publisher(topics.ODOMETRY.named(hardware.odometry_topic))
        self._frames = 0
        self._reported = self._zed.trouble
        self.every_real(POLL_PERIOD, self._publish_frame)
        self.diagnose("ZED", self._diagnosis)
        self.get_logger().info("opening the ZED; the first start on a computer takes minutes, and needs the internet")

    def close(self) -> None:
        self._zed.close()

    def _publish_frame(self) -> None:
        capture = self._zed.read(self.steady(), self.now())
        if capture is not None:
            stamp = capture.odometry.stamp
            # Depth last, so that its pose and intrinsics are already there.
            self._odometry.publish(convert.odometry_message(capture.odometry))
            self._info.publish(convert.camera_info_message(capture.intrinsics, stamp))
            self._depth.publish(convert.depth_message(capture.metres, stamp))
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
