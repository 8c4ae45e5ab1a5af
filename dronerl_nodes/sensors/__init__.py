"""Camera drivers, and where they are mounted."""
