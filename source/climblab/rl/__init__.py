"""Reinforcement learning: models, algorithms, the training loop, checkpoints and logs."""
