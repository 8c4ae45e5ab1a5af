"""Trainers, networks and ONNX export. Nothing that flies imports this."""
