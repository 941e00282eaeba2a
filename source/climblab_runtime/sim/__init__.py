"""MuJoCo models, videos and the interactive viewer."""
