"""The functions that ``climblab`` exports and the commands call. Each validates its input before it imports torch."""
