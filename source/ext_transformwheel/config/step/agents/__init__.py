"""Learners for the step."""
