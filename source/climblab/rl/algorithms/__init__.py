"""Learners: rsl_rl's PPO and distillation and skrl's PPO, each with climblab's additions."""
