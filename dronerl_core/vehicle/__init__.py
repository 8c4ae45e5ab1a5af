"""The aircraft as the stack knows it: how it answers a command, and what its autopilot reports."""
