"""Bundle export for the transformable-wheel robot."""
