"""Flights with the software-in-the-loop build of ArduCopter or PX4, in a network of their own."""
