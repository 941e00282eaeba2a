"""The private names and defects of Isaac Lab that the tile terrain depends on."""

from __future__ import annotations

import newton
import warp as wp
from isaaclab_newton.physics import NewtonManager

PRIVATE_NAMES = {
    # TileTerrain sets the first, since it does not call the base constructor, and calls the second.
    "isaaclab.terrains.terrain_importer:TerrainImporter": ("_terrain_flat_patches", "_tag_heightfield_collider"),
}


def set_newton_height_field_friction(friction: float) -> None:
    """Sets the friction of every height field, which Isaac Lab creates in Newton without the terrain's material."""
    model = NewtonManager.get_model()
    is_height_field = wp.to_torch(model.shape_type) == int(newton.GeoType.HFIELD)
    wp.to_torch(model.shape_material_mu)[is_height_field] = friction
    NewtonManager.add_model_change(newton.ModelFlags.SHAPE_PROPERTIES)
