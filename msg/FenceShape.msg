# A whole fence, in its zones' frame.
float64 floor
float64 ceiling
float64 margin  # the aircraft is kept this far from every line
Zone[] zones  # the first is the circle about the first engagement point
