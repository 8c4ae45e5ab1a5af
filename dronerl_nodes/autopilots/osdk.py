"""DJI's Onboard SDK, through the link process `dronerl_nodes.links.osdk`."""

from dronerl_nodes.autopilots.relayed import RelayedLink

Adapter = RelayedLink
