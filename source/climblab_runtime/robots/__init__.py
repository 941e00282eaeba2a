"""One package for each robot family."""
