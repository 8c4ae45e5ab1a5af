"""What `dronerl bench` runs. Each module has `run(options)`, which prints its table and returns its figures."""
