"""Runs trials in Isaac Lab or from a bundle, and reports on them."""
