"""The environment base class, its config and its managers."""
