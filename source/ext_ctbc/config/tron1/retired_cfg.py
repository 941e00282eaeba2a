"""Terms and courses that have left a recipe, and that older checkpoints still need."""

RETIRED_CONFIGS: dict[str, object] = {}
"""By dotted path, each as the recipe defined it. The checkpoint supplies the values, and the config the code."""
