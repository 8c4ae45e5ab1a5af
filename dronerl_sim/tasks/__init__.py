"""The learning problem of each method."""
