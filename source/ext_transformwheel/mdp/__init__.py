"""The MDP terms of the step task."""
