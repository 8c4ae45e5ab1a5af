float64[3] position  # in the odometry frame
float64 speed  # on the leg that ends here; 0 is the launch's cap, which also bounds any other value
