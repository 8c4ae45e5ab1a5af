float64 time
uint64 engagement  # 0 while the pilot flies
Progress progress
BodyState body
Localization localization
float64 distance_home  # along the way there
string warning  # about the battery
float64[] route  # the planner's: 3 for each corner, in the odometry frame
