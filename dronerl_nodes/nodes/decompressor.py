"""Decodes another driver's compressedDepth, in a process of its own, so that the pipeline is never kept waiting."""

from __future__ import annotations

from typing import Any

from dronerl_core.common.errors import InputError
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.sensors import compressed_depth


class DecompressorNode(runtime.FlightNode):
    """Takes `hardware.depth_source`, and gives 32FC1 images with the same header on `hardware.depth_topic`."""

    def __init__(self) -> None:
        super().__init__("decompressor")
        hardware = self.settings.hardware
        compressed_depth.warm_up()
        self._trouble = f"nothing has come on {hardware.depth_source}"
        self._depth = self.publisher(topics.DEPTH.named(hardware.depth_topic))
        self.subscribe(topics.Topic(hardware.depth_source, compressed_depth.TYPE), self._on_image)
        self.diagnose("source", lambda: (runtime.ERROR if self._trouble else runtime.OK, self._trouble or "heard", {}))

    def _on_image(self, compressed: Any) -> None:
        try:
            image = convert.depth_message(compressed_depth.decompress(compressed), 0.0)
        except InputError as error:  # The supervisor sees depth go stale; this says why.
            self._trouble = str(error)
            self.get_logger().warning(f"Dropping depth: {error}", throttle_duration_sec=5.0)
            return
        image.header, self._trouble = compressed.header, ""
        self._depth.publish(image)


def main() -> int:
    return runtime.run(DecompressorNode)
