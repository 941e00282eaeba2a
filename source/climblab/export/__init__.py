"""Converts a checkpoint to a bundle, and verifies the bundle against training."""
