"""The obstacle guard, which checks that the aircraft can always stop in free space."""
