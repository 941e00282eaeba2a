"""The MDP terms of the CTBC task."""
