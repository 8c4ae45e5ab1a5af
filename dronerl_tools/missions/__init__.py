"""Mission files: from a file (`formats`) to typed `items`, an `itinerary` and a `route`, to check or to fly."""
