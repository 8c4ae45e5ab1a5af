"""The monocular paper's method: imitation by DAgger, and adaptation to unlabelled footage."""
