"""The report that `dronerl adapt` writes."""
