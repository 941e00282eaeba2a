"""Wheeled bipeds: evaluation trials, bundle, controller and simulation."""
