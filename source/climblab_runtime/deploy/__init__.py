"""Runs a bundle on a real or simulated robot: the control loop, its safety monitor and its command sources."""
