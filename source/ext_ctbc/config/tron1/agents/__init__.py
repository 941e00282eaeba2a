"""Learner configs."""
