"""ArduPilot and PX4, through the link process `dronerl_nodes.links.mavlink`."""

from dronerl_nodes.autopilots.relayed import RelayedLink

Adapter = RelayedLink
