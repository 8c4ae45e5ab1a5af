"""Where the aircraft may be."""
