"""MDP terms that are independent of the robot."""
