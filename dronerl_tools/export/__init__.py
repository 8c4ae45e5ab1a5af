"""A flight's track and map, in the formats of GIS."""
