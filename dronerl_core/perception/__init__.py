"""From camera images to what is known of the space around the aircraft."""
