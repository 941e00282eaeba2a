"""A grid of tiles: its config, its Isaac Lab importer, its meshes and its height map."""
