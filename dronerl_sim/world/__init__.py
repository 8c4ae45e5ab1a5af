"""Worlds to fly in, and the questions that they answer."""
