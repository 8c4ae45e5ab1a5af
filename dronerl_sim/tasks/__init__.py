"""The learning problem of each method."""

TRAINING_FLIGHTS = 2**32  # numbers from here on are past any that an evaluation flies
VIEW_LEEWAY = 0.08  # cameras of one make differ by about this share of their field of view
