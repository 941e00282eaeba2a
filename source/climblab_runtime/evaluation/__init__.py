"""Trials, steering laws and episode scoring."""
