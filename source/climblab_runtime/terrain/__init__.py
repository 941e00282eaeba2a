"""Terrain geometry, shared by every simulator."""
