"""One page about a recorded flight."""
