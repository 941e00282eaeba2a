"""The transformable-wheel robot: its trials, its bundle and controller, and its simulation."""
