"""Measures the speed of each backend, of a MuJoCo baseline, and of training."""
