"""Running the onboard code again on a recorded flight: offline and exactly, or through the live nodes."""
