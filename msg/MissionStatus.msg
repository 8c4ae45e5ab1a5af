float64 time
uint64 engagement  # 0 while the pilot flies
Progress progress
BodyState body
