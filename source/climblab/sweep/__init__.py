"""Trains and evaluates each variant with each seed, and writes a report."""
