"""Descriptions of wheeled bipeds."""
