"""Every parameter, declared once with its type, default, unit, range and description."""
