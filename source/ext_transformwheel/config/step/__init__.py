"""Crossing a step."""
