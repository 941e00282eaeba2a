"""Robot descriptions, their import from URDF, and their export to USD and MJCF."""
