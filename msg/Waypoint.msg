float64[3] position
float64 speed  # on the leg that ends here; 0 is the launch's cap, which also bounds any other value
string frame  # "odom", as an empty one is, or "map"
float64[] datum  # with "map": the latitude and longitude that east and north are measured from, to tie them to the Earth
