# The nearest surface in each cell of a depth frame.
float64 stamp
Millimetres millimetres  # rows by columns
Intrinsics intrinsics  # of the cells
float64 known_share  # of the unmasked pixels; open sky counts as known
