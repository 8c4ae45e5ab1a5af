"""The learned policy: its model file, what it is shown, and how its output becomes a command."""
