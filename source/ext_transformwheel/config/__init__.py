"""Task configs."""
