"""The description of the transformable-wheel robot."""
