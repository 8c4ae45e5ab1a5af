"""Stand-ins for hardware and its drivers. None of them uses dronerl's conversions."""
