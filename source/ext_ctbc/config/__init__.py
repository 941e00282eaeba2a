"""The task, configured for each robot."""
