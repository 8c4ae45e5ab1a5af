# The nearest surface in each cell of a depth frame.
float64 stamp
Millimetres millimetres  # rows by columns
Intrinsics intrinsics  # of the cells
float64 known_share  # of the unmasked pixels; open sky counts as known
float64 first_decile  # of the pixels as they came, in metres or a wrong unit; NaN if none is finite
