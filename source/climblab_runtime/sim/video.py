"""Records a video of a robot in MuJoCo, with a tracking camera."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

import imageio
import mujoco

WIDTH_PX = 640
HEIGHT_PX = 400
STEPS_PER_FRAME = 2


def add_scenery(spec: mujoco.MjSpec) -> None:
    """Adds lighting and a skybox to ``spec``."""
    spec.worldbody.add_light(dir=[0.5, 0.35, -1.0], type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, diffuse=[0.55] * 3)
    spec.lights[0].castshadow = False
    spec.visual.headlight.ambient = [0.3] * 3
    spec.visual.headlight.diffuse = [0.3] * 3
    spec.visual.headlight.specular = [0.0] * 3
    spec.visual.quality.numslices = 20
    if not any(texture.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX for texture in spec.textures):
        sky = {"rgb1": [0.7, 0.8, 0.95], "rgb2": [1.0, 1.0, 1.0], "width": 32, "height": 192}
        spec.add_texture(type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT, **sky)


def track_robot(camera: mujoco.MjvCamera, model: mujoco.MjModel, distance: float) -> None:
    """Makes ``camera`` follow the robot's base at ``distance`` [m]."""
    camera.type = mujoco.mjtCamera.mjCAMERA_TRACKING
    camera.trackbodyid = model.jnt_bodyid[0]
    camera.distance = distance
    camera.azimuth = 62.0
    camera.elevation = -14.0


class VideoRecorder(ExitStack):
    """Writes one frame per ``STEPS_PER_FRAME`` steps of ``dt``. The model may change between steps."""

    def __init__(self, path: Path, dt: float, camera_distance: float) -> None:
        super().__init__()
        self._writer = self.enter_context(imageio.get_writer(path, fps=round(1 / (STEPS_PER_FRAME * dt))))
        self._renderer_stack = self.enter_context(ExitStack())
        self._model: mujoco.MjModel | None = None
        self._camera = mujoco.MjvCamera()
        self._distance = camera_distance
        self._step_count = 0

    def record_step(self, data: mujoco.MjData) -> None:
        """Counts one step, and renders ``data`` if a frame is due."""
        if data.model is not self._model:
            self._renderer_stack.close()
            self._model = data.model
            self._renderer = self._renderer_stack.enter_context(mujoco.Renderer(data.model, HEIGHT_PX, WIDTH_PX))
            track_robot(self._camera, data.model, self._distance)
        if self._step_count % STEPS_PER_FRAME == 0:
            self._renderer.update_scene(data, self._camera)
            self._writer.append_data(self._renderer.render())  # type: ignore[attr-defined]
        self._step_count += 1
