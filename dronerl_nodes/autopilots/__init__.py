"""Autopilot adapters: one module for each value of `autopilot:=`, holding one `AutopilotLink` named `Adapter`."""
