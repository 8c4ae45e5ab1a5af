"""From a 1280x720 depth frame to its command at the driver, in the real processes and in a plain pipeline."""

from dronerl_tools.benchmarks.latency.measure import run

__all__ = ["run"]
