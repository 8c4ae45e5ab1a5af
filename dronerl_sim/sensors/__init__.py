"""What the aircraft's sensors make of the truth."""
