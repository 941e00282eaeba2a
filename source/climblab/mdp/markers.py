"""Debug markers for an action or command term, on any visualizer. They need no remote asset."""

from __future__ import annotations

import isaaclab.sim as sim_utils
import torch
from isaaclab import markers

COLORS = {"blocked": (0.9, 0.1, 0.1), "lifted": (0.1, 0.8, 0.2)}
BLOCKED, LIFTED = range(len(COLORS))


class DebugMarkersMixin:
    """Draws spheres for a term. It must precede Isaac Lab's class among the term's bases."""

    _markers: markers.VisualizationMarkers | None = None

    def get_marker_spheres(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Returns the centers in the world frame [m], the radii [m], and the indices into ``COLORS``."""
        raise NotImplementedError

    def _set_debug_vis_impl(self, debug_vis: bool) -> None:
        if debug_vis and not self._markers:
            spheres = {
                name: sim_utils.SphereCfg(radius=1.0, visual_material=sim_utils.PreviewSurfaceCfg(diffuse_color=color))
                for name, color in COLORS.items()
            }
            path = f"/Visuals/{type(self).__name__}"
            self._markers = markers.VisualizationMarkers(
                markers.VisualizationMarkersCfg(prim_path=path, markers=spheres)
            )
        if self._markers:
            self._markers.set_visibility(debug_vis)

    def _debug_vis_callback(self, event: object) -> None:
        if self._markers:
            centers, radii, colors = self.get_marker_spheres()
            scales = radii.clamp(min=1e-4).reshape(-1, 1).expand(-1, 3)
            self._markers.visualize(centers.reshape(-1, 3), scales=scales, marker_indices=colors.flatten())
