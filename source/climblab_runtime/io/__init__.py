"""File formats: manifests, networks, logs, and the schemas of user files."""
