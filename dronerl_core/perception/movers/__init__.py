"""Finding what moves, in the sensors' own depth."""
