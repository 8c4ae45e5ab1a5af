# Every mover that is being tracked, nearest first. One is sent for each perception.
float64 time
Mover[] movers
