"""Worlds from laser scans and meshes of real places."""
