"""Left-right symmetry of observations, actions and network weights."""
